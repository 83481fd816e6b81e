#include "kerata/jobs/job.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "jobs/limits.h"
#include "jobs/process.h"
#include "jobs/request_config.h"
#include "jobs/variables.h"

namespace kerata::jobs {
namespace {

double hours_between(Time from, Time to) { return std::max(to - from, 0.0) / 3600; }

}  // namespace

Time now() { return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count(); }

std::string_view to_string(State state) {
  constexpr std::array kNames{"starting", "waiting",   "running",     "stopping",   "succeeded",
                              "failed",   "cancelled", "over-budget", "out-of-time"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string_view to_string(Outcome outcome) {
  constexpr std::array kNames{"open", "no-capacity", "not-created", "preempted", "succeeded", "failed", "stopped"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

double Attempt::paid_hours(Time at) const { return acquired ? hours_between(*acquired, end_of(*this, at)) : 0; }

std::int64_t Job::preemptions() const { return std::ranges::count(attempts, Outcome::Preempted, &Attempt::outcome); }

const Attempt* Job::unreleased() const {
  return attempts.empty() || attempts.back().released ? nullptr : &attempts.back();
}

double Job::cost(Time at) const {
  double total = request.prices.host * hours_between(submitted, closed.value_or(at));
  for (const Attempt& attempt : attempts) total += request.prices.machine * attempt.paid_hours(at);
  return total;
}

std::optional<double> Job::on_demand_cost(Time at) const {
  if (request.prices.on_demand == 0) return std::nullopt;
  double hours = 0;
  bool is_first = true;
  for (const Attempt& attempt : attempts) {
    if (!attempt.acquired) continue;
    const Time end = attempt.outcome == Outcome::Preempted ? attempt.saved.value_or(0) : end_of(attempt, at);
    const double kept = hours_between(is_first ? *attempt.acquired : attempt.started.value_or(end), end);
    hours += kept;
    is_first = is_first && kept == 0;
  }
  return hours * (request.prices.on_demand + request.prices.host);
}

std::string Job::command_line() const { return shell_line(without_values(request).command); }

Config Job::to_json(Time at) const {
  Config::List list;
  for (const Attempt& attempt : attempts) {
    list.emplace_back(Config::Object{{"number", attempt.number},
                                     {"machine", attempt.machine},
                                     {"outcome", std::string(to_string(attempt.outcome))},
                                     {"requested", attempt.requested},
                                     {"acquired", or_null(attempt.acquired)},
                                     {"started", or_null(attempt.started)},
                                     {"saved", or_null(attempt.saved)},
                                     {"ended", or_null(attempt.ended)},
                                     {"deadline", or_null(attempt.deadline)},
                                     {"released", attempt.released},
                                     {"cost", request.prices.machine * attempt.paid_hours(at)}});
  }
  const std::optional<double> on_demand = on_demand_cost(at);
  return Config::Object{{"id", id},
                        {"name", request.name},
                        {"state", std::string(to_string(state))},
                        {"abandoned", abandoned},
                        {"cancel_requested", cancel_requested},
                        {"message", message},
                        {"exit_code", or_null(exit_code)},
                        {"command_line", command_line()},
                        {"submitted", submitted},
                        {"closed", or_null(closed)},
                        {"preemptions", preemptions()},
                        {"cost", cost(at)},
                        {"on_demand_cost", or_null(on_demand)},
                        {"saving", on_demand > 0 ? Config(1 - cost(at) / *on_demand) : Config()},
                        {"attempts", list},
                        {"request", to_config(without_values(request))}};
}

}  // namespace kerata::jobs
