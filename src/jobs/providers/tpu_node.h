#pragma once

#include <string>

#include "jobs/provider.h"

// Cloud TPU's machines, as gcloud names and describes them.

namespace kerata::jobs {

constexpr const char* kJobLabel = "kerata-job";
constexpr double kSecondsForAnOperation = 2400;  // gcloud itself gives up after 1800.

// `gcloud compute tpus tpu-vm`, in the options' project and zone.
Words tpu_vm(const TpuOptions& options, const Words& arguments);

// Throws a Trouble if it is not JSON.
Config printed_json(const Finished& done);

// Empty if there is no such text.
std::string text_in(const Config& object, const char* key);
// The addresses of its hosts on their own network.
Words hosts_of(const Config& node);
// The token of the job that it was made for, or nothing.
std::string token_on(const Config& node);
Presence presence_of(const Config& node, const std::string& token);

// Throws a Trouble unless it is gone afterwards.
void delete_node(const TpuOptions& options, const std::string& name);

}  // namespace kerata::jobs
