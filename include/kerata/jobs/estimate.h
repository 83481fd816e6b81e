#pragma once

#include "kerata/jobs/request.h"

namespace kerata::jobs {

/// A run whose cost is to be estimated. `prices.machine` is the preemptible price.
struct Scenario {
  double hours = 0;  ///< Of training, if nothing breaks it.
  Prices prices;
  double preemptions_per_day = 1;  ///< For each 24 hours of a machine's time.
  double start_minutes = 5;        ///< Paid on each new machine before it trains.
  double checkpoint_minutes = 5;
  double wait_minutes = 0;  ///< Without a machine, after each preemption.
};

/// Expected values.
struct Estimate {
  struct Bill {
    double hours = 0;  ///< From submitting to the end.
    double machine_hours = 0;
    double machine_cost = 0;
    double host_cost = 0;

    double cost() const { return machine_cost + host_cost; }
  };

  Bill on_demand;
  Bill preemptible;
  double preemptions = 0;
  double restart_hours = 0;
  double lost_hours = 0;  ///< Of training that is done again.

  /// As a share of the cost on demand. Negative where preemptions cost more than the discount gives.
  double saving() const { return 1 - preemptible.cost() / on_demand.cost(); }
};

/// Takes preemptions to come at random, at a steady rate, also during a restart or while work is done again.
Estimate estimate(const Scenario& scenario);

}  // namespace kerata::jobs
