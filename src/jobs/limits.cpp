#include "jobs/limits.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace kerata::jobs {

Time Limit::time_to_stop(const Job& job) const {
  constexpr double kLongestLead = 120;
  return time - std::clamp((time - job.submitted) / 10, 0.0, kLongestLead);
}

std::optional<Limit> next_limit(const Job& job, Time at) {
  const Request& request = job.request;
  std::optional<Limit> limit;
  if (request.max_hours) limit = {job.submitted + *request.max_hours * 3600, State::OutOfTime};
  if (request.max_cost) {
    Time spent = at + (*request.max_cost - job.cost(at)) / (request.prices.machine + request.prices.host) * 3600;
    // A machine's timer was set when it was asked for, and cannot be put back.
    if (const Attempt* attempt = job.unreleased(); attempt != nullptr)
      spent = std::min(spent, attempt->deadline.value_or(spent));
    if (!limit || spent < limit->time) limit = {spent, State::OverBudget};
  }
  return limit;
}

Time end_of(const Attempt& attempt, Time at) {
  return attempt.ended.value_or(std::min(at, attempt.deadline.value_or(at)));
}

double seconds_to_wait(const Request& request, int failures) {
  std::random_device random;  // Jobs that were preempted together should not all ask again together.
  return request.retry_seconds * std::exp2(std::min(failures - 1, 5)) *
         std::uniform_real_distribution(0.8, 1.0)(random);
}

}  // namespace kerata::jobs
