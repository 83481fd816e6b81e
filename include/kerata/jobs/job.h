#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kerata/config.h"
#include "kerata/jobs/request.h"

namespace kerata::jobs {

/// Seconds since 1970.
using Time = double;
Time now();

/// Those from `Succeeded` on are final.
enum class State { Starting, Waiting, Running, Stopping, Succeeded, Failed, Cancelled, OverBudget, OutOfTime };

/// How an attempt went.
enum class Outcome { Open, NoCapacity, NotCreated, Preempted, Succeeded, Failed, Stopped };

/// Such as "over-budget" and "no-capacity".
std::string_view to_string(State state);
std::string_view to_string(Outcome outcome);
constexpr bool is_final(State state) { return state >= State::Succeeded; }

/// One machine, from asking for it to deleting it.
struct Attempt {
  std::int64_t number = 0;  ///< From 1.
  std::string machine;
  Outcome outcome = Outcome::Open;
  Time requested = 0;
  std::optional<Time> deadline;  ///< When the machine's own timer ends it.
  std::optional<Time> acquired;  ///< Charges run from here,
  std::optional<Time> started;   ///< the command from here,
  std::optional<Time> saved;     ///< its work was last copied off the machine here,
  std::optional<Time> ended;     ///< and charges stop here.
  bool released = false;         ///< The machine is known to be gone.
  std::int64_t log_bytes = 0;    ///< How much of the machine's log has been read.

  /// The hours that it has been charged for, up to that time.
  double paid_hours(Time at) const;
};

/// A job as it is recorded.
struct Job {
  std::int64_t id = 0;
  std::string token;  ///< Random. It labels the job's machines.
  Request request;
  State state = State::Starting;
  std::string message;  ///< Why it ended.
  std::optional<std::int64_t> exit_code;
  Time submitted = 0;
  std::optional<Time> closed;  ///< When its last machine was gone and its outputs were delivered.
  std::vector<Attempt> attempts;
  bool cancel_requested = false;
  bool abandoned = false;  ///< It is not closed, and no process is running it.

  /// How many of its attempts were preempted.
  std::int64_t preemptions() const;
  /// The attempt whose machine may still exist, or null.
  const Attempt* unreleased() const;

  /// By the request's prices, up to that time.
  double cost(Time at) const;
  /// What the same progress costs on demand: with one start, no waiting and no lost work. Empty without that price.
  std::optional<double> on_demand_cost(Time at) const;

  /// The command as one would type it, but for the values of its variables.
  std::string command_line() const;
  /// What `kerata job list --json` prints of it. It holds no variable's value.
  Config to_json(Time at) const;
};

/// A value that the command printed as it trained, such as "val_loss".
struct Curve {
  struct Point {
    double epoch = 0;  ///< How many were done, such as 2.5.
    double value = 0;
  };
  std::string name;
  std::vector<Point> points;
};

/// A piece of a job's log: what its commands printed, and what its runner said.
struct LogPage {
  std::string text;
  std::int64_t cursor = 0;  ///< Where the next piece starts.
};

}  // namespace kerata::jobs
