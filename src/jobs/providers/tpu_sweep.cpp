#include "jobs/providers/tpu_sweep.h"

#include <algorithm>
#include <map>

#include "core/format.h"
#include "jobs/providers/gcloud.h"
#include "jobs/providers/tpu_node.h"
#include "jobs/providers/tpu_queue.h"
#include "jobs/request.h"

namespace kerata::jobs {
namespace {

// Nodes, or queued resources.
struct Rentals {
  std::string_view collection;
  Words (*gcloud)(const TpuOptions&, const Words&);
  std::string (*token_on)(const Config&);
  void (*remove)(const TpuOptions&, const std::string&);
};
constexpr Rentals kNodes{"nodes", tpu_vm, token_on, delete_node};
constexpr Rentals kQueued{"queuedResources", queued_resources, token_on_queued, delete_queued};

Config::List listed_in(const TpuOptions& zone, const Rentals& rentals) {
  const Finished done =
      run_program({rentals.gcloud(zone, {"list", "--format=json"})}, after_seconds(kSecondsForAQuestion));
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

void sweep_zone(const std::string& location, const TpuOptions& zone, const Rentals& rentals,
                const std::vector<Job>& jobs, Sweep& sweep) {
  for (const Config& node : listed_in(zone, rentals)) {
    const std::string token = rentals.token_on(node);
    if (token.empty()) continue;
    const std::string name = std::filesystem::path(node.at("name").as_string()).filename();
    const std::string full_name = fmt::format("{}/{}/{}", location, rentals.collection, name);
    const auto job = std::ranges::find(jobs, token, &Job::token);
    if (job == jobs.end()) {
      sweep.unknown.push_back(full_name);
    } else if (is_recorded_as_gone(*job, name)) {
      try {
        rentals.remove(zone, name);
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
    if (!is_rented(job.request)) continue;
    zones.emplace(fmt::format("projects/{}/locations/{}", tpu.project, tpu.zone), tpu).first->second.queued |=
        tpu.queued;
  }
  Sweep sweep;
  for (const auto& [location, zone] : zones) {
    try {
      if (zone.queued) sweep_zone(location, zone, kQueued, jobs, sweep);
      sweep_zone(location, zone, kNodes, jobs, sweep);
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
