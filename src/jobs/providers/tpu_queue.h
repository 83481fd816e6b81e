#pragma once

#include <optional>
#include "jobs/provider.h"

namespace kerata::jobs {

// Cloud TPU's queued resources. Each asks for one node, and has its name.

// `gcloud compute tpus queued-resources`, in the options' project and zone.
Words queued_resources(const TpuOptions& options, const Words& arguments);

// These throw a Trouble if the call fails.
std::optional<Config> find_queued(const TpuOptions& options, const std::string& name);
// Returns once its node is ready.
void await_queued(const TpuOptions& options, const std::string& name, double seconds_between, const GiveUp& give_up);
// And its node.
Command queued_removal(const TpuOptions& options, const std::string& name);
void delete_queued(const TpuOptions& options, const std::string& name);

std::string token_on_queued(const Config& queued);
// Of one that has no node.
Presence presence_of_queued(const Config& queued, const std::string& token);

}  // namespace kerata::jobs
