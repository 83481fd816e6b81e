#include "jobs/providers/tpu_queue.h"
#include "core/format.h"
#include "jobs/providers/gcloud.h"
#include "jobs/providers/tpu_node.h"

namespace kerata::jobs {
namespace {

std::string state_of_queued(const Config& queued) {
  const Config* state = queued.find("state");
  return state != nullptr ? text_in(*state, "state") : "";
}

bool will_never_run(const std::string& state) {
  return state == "FAILED" || state == "SUSPENDING" || state == "SUSPENDED";
}

}  // namespace

Words queued_resources(const TpuOptions& options, const Words& arguments) {
  return Words{"gcloud", "compute", "tpus", "queued-resources"} + arguments +
         Words{"--project=" + options.project, "--zone=" + options.zone, "--quiet"};
}

std::optional<Config> find_queued(const TpuOptions& options, const std::string& name) {
  const Finished done = run_program({queued_resources(options, {"describe", name, "--format=json"})},
                                    after_seconds(kSecondsForAQuestion));
  if (done.ok()) return printed_json(done);
  if (gcloud_found_no_node(done)) return std::nullopt;
  throw gcloud_trouble(done, "look at the queued resource");
}

void await_queued(const TpuOptions& options, const std::string& name, double seconds_between, const GiveUp& give_up) {
  for (; !give_up(); sleep_seconds(seconds_between, give_up)) {
    std::optional<Config> queued;
    try {
      queued = find_queued(options, name);
    } catch (const Trouble& trouble) {
      if (trouble.kind == Trouble::Kind::Passing) continue;  // The place in the queue is worth keeping.
      throw Trouble(trouble.kind, trouble.what());
    }
    if (!queued) throw Trouble(Trouble::Kind::Passing, "the queued resource has been deleted");
    const std::string state = state_of_queued(*queued);
    if (state == "ACTIVE") return;
    if (will_never_run(state)) {
      throw Trouble(Trouble::Kind::Passing, fmt::format("the queue gave no machine: {}", queued->at("state").dump()));
    }
  }
  throw Trouble(Trouble::Kind::NoCapacity, "leaving the queue");
}

Command queued_removal(const TpuOptions& options, const std::string& name) {
  return {queued_resources(options, {"delete", name, "--force"})};
}

void delete_queued(const TpuOptions& options, const std::string& name) {
  const Finished done = run_program(queued_removal(options, name), after_seconds(kSecondsForAnOperation));
  if (!done.ok() && !gcloud_found_no_node(done)) throw gcloud_trouble(done, "delete the queued resource");
}

std::string token_on_queued(const Config& queued) {
  const Config* tpu = queued.find("tpu");
  const Config* specs = tpu != nullptr ? tpu->find("nodeSpec") : nullptr;
  const Config* node = specs != nullptr && !specs->as_list().empty() ? specs->as_list()[0].find("node") : nullptr;
  return node != nullptr ? token_on(*node) : "";
}

Presence presence_of_queued(const Config& queued, const std::string& token) {
  if (token_on_queued(queued) != token) return Presence::Foreign;
  const std::string state = state_of_queued(queued);
  return will_never_run(state) || state == "ACTIVE" ? Presence::Lost : Presence::Changing;
}

}  // namespace kerata::jobs
