#include "jobs/providers/tpu_node.h"

#include "core/format.h"
#include "jobs/providers/gcloud.h"

namespace kerata::jobs {

std::string text_in(const Config& object, const char* key) {
  const Config* text = object.find(key);
  return text != nullptr && text->is_string() ? text->as_string() : "";
}

Words tpu_vm(const TpuOptions& options, const Words& arguments) {
  return Words{"gcloud", "compute", "tpus", "tpu-vm"} + arguments +
         Words{"--project=" + options.project, "--zone=" + options.zone, "--quiet"};
}

Config printed_json(const Finished& done) {
  try {
    return Config::parse(done.output);
  } catch (const InputError& error) {
    throw Trouble(Trouble::Kind::Passing, fmt::format("cannot read what gcloud printed: {}", error.what()));
  }
}

Words hosts_of(const Config& node) {
  Words hosts;
  if (const Config* endpoints = node.find("networkEndpoints")) {
    for (const Config& endpoint : endpoints->as_list()) hosts.push_back(text_in(endpoint, "ipAddress"));
  }
  hosts.resize(std::max<std::size_t>(hosts.size(), 1));
  return hosts;
}

std::string token_on(const Config& node) {
  const Config* labels = node.find("labels");
  return labels != nullptr ? text_in(*labels, kJobLabel) : "";
}

Presence presence_of(const Config& node, const std::string& token) {
  if (token_on(node) != token) return Presence::Foreign;
  const std::string state = text_in(node, "state");
  if (state == "PREEMPTED" || state == "TERMINATED" || state == "STOPPED" || state == "HIDDEN") return Presence::Lost;
  // As for gcloud, no other health counts. A machine that is unresponsive shows so when it is connected to.
  if (text_in(node, "health") == "UNHEALTHY_MAINTENANCE") return Presence::Unhealthy;
  return state == "READY" ? Presence::Ready : Presence::Changing;
}

void delete_node(const TpuOptions& options, const std::string& name) {
  const Finished done = run_program({tpu_vm(options, {"delete", name})}, after_seconds(kSecondsForAnOperation));
  if (!done.ok() && !gcloud_found_no_node(done)) throw gcloud_trouble(done, "delete the machine");
}

}  // namespace kerata::jobs
