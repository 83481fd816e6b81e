#include "jobs/providers/tpu_sweep.h"

#include <algorithm>
#include <map>

#include "core/format.h"
#include "jobs/providers/gcloud.h"
#include "jobs/providers/tpu_node.h"
#include "jobs/request.h"

namespace kerata::jobs {
namespace {

Config::List nodes_in(const TpuOptions& zone) {
  const Finished done = run_program({tpu_vm(zone, {"list", "--format=json"})}, after_seconds(kSecondsForAQuestion));
  if (!done.ok()) throw gcloud_trouble(done, "look for leftover machines");
  return printed_json(done).as_list();
}

bool is_recorded_as_gone(const Job& job, const std::string& machine) {
  return std::ranges::any_of(job.attempts,
                             [&](const Attempt& each) { return each.machine == machine && each.released; });
}

bool has_had_machine(const TpuOptions& zone, const std::vector<Job>& jobs) {
  return std::ranges::any_of(jobs, [&](const Job& job) {
    return job.request.tpu.project == zone.project && job.request.tpu.zone == zone.zone &&
           std::ranges::any_of(job.attempts, [](const Attempt& each) { return each.acquired.has_value(); });
  });
}

void sweep_zone(const std::string& location, const TpuOptions& zone, const std::vector<Job>& jobs, Sweep& sweep) {
  for (const Config& node : nodes_in(zone)) {
    const std::string token = token_on(node);
    if (token.empty()) continue;
    const std::string name = std::filesystem::path(node.at("name").as_string()).filename();
    const std::string full_name = fmt::format("{}/nodes/{}", location, name);
    const auto job = std::ranges::find(jobs, token, &Job::token);
    if (job == jobs.end()) {
      sweep.unknown.push_back(full_name);
    } else if (is_recorded_as_gone(*job, name)) {
      try {
        delete_node(zone, name);
        sweep.deleted.push_back(full_name);
      } catch (const Trouble& trouble) {
        sweep.problems.push_back(fmt::format("{} is left over, and costs money: {}", full_name, trouble.what()));
      }
    }
  }
}

}  // namespace

Sweep sweep_tpu_zones(const std::vector<Job>& jobs) {
  std::map<std::string, TpuOptions> zones;
  for (const Job& job : jobs) {
    const TpuOptions& tpu = job.request.tpu;
    if (is_rented(job.request)) zones.emplace(fmt::format("projects/{}/locations/{}", tpu.project, tpu.zone), tpu);
  }
  Sweep sweep;
  for (const auto& [location, zone] : zones) {
    try {
      sweep_zone(location, zone, jobs, sweep);
    } catch (const Error& error) {
      // A mistyped zone or project is refused for ever, and holds nothing.
      const auto* trouble = dynamic_cast<const Trouble*>(&error);
      if (trouble != nullptr && trouble->kind == Trouble::Kind::Refused && !has_had_machine(zone, jobs)) continue;
      sweep.problems.push_back(fmt::format("in {}: {}", location, error.what()));
    }
  }
  return sweep;
}

}  // namespace kerata::jobs
