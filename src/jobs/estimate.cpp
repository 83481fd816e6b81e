#include "kerata/jobs/estimate.h"

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "jobs/request.h"

namespace kerata::jobs {
namespace {

// The expected time until `hours` have passed without a preemption, where each one means beginning again.
double time_to_survive(double hours, double rate) { return rate == 0 ? hours : std::expm1(rate * hours) / rate; }

Estimate::Bill bill_for(double machine_hours, double idle_hours, double price, double host_price) {
  const double hours = machine_hours + idle_hours;
  return {hours, machine_hours, machine_hours * price, hours * host_price};
}

}  // namespace

Estimate estimate(const Scenario& scenario) {
  const Prices& prices = scenario.prices;
  check_prices(prices);
  check_amount("the on-demand price", prices.on_demand);
  check_amount("the run's hours", scenario.hours);
  check_amount("the preemptions a day", scenario.preemptions_per_day, true);
  check_amount("the time to start", scenario.start_minutes, true);
  check_amount("the time between checkpoints", scenario.checkpoint_minutes);
  check_amount("the wait for a machine", scenario.wait_minutes, true);

  const double rate = scenario.preemptions_per_day / 24;
  const double start = scenario.start_minutes / 60;
  const double interval = std::min(scenario.checkpoint_minutes / 60, scenario.hours);
  const double whole_intervals = std::floor(scenario.hours / interval);
  const double training = whole_intervals * time_to_survive(interval, rate) +
                          time_to_survive(scenario.hours - whole_intervals * interval, rate);
  // One start to begin with, and one for each preemption in training.
  const double starting = (1 + rate * training) * time_to_survive(start, rate);

  Estimate result{.preemptions = rate * (training + starting),
                  .restart_hours = starting - start,
                  .lost_hours = std::max(training - scenario.hours, 0.0)};
  result.on_demand = bill_for(start + scenario.hours, 0, prices.on_demand, prices.host);
  result.preemptible =
      bill_for(training + starting, result.preemptions * scenario.wait_minutes / 60, prices.machine, prices.host);
  if (!std::isfinite(result.preemptible.cost())) {
    reject("the run would never end: at {} preemptions a day, no machine lasts until a checkpoint",
           scenario.preemptions_per_day);
  }
  return result;
}

}  // namespace kerata::jobs
