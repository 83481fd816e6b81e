#pragma once

#include <optional>

#include "kerata/jobs/job.h"

namespace kerata::jobs {

constexpr int kMostFailures = 6;  // In a row, of anything but finding capacity.

struct Limit {
  Time time = 0;
  State state = State::OutOfTime;  // In which it ends the job.

  // The command is stopped a little early, so that its last checkpoint is off the machine before the timer deletes it.
  Time time_to_stop(const Job& job) const;
};

// The first limit that the job will reach if it has a machine from now on.
std::optional<Limit> next_limit(const Job& job, Time at);

// An attempt that is still open is paid for until `at`, unless its timer has ended it.
Time end_of(const Attempt& attempt, Time at);

// Before the next try, after so many failures in a row.
double seconds_to_wait(const Request& request, int failures);

}  // namespace kerata::jobs
