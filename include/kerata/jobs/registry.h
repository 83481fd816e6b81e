#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kerata/jobs/job.h"

namespace kerata::jobs {

/// How the caller takes part in a job that it runs. The runner's own remarks go to Kerata's logger. The runner waits
/// for each call, so none should block.
struct Watcher {
  std::function<void(std::string_view text)> on_output;  ///< Gets what the command prints.
  std::function<bool()> wants_to_cancel;                 ///< Is asked several times a second.
};

/// What a search for leftover machines found. Each machine is named as "projects/P/locations/ZONE/nodes/NAME".
struct Sweep {
  std::vector<std::string> deleted;   ///< Their jobs took them for gone.
  std::vector<std::string> unknown;   ///< They have Kerata's label, but are of no job here, and so are left alone.
  std::vector<std::string> problems;  ///< Why a zone could not be searched, or a machine not deleted.
};

/// A user's jobs. Any number of threads and processes may use the same folder at once.
class Registry {
 public:
  /// `KERATA_JOBS`, or "kerata/jobs" in `XDG_STATE_HOME` or in ~/.local/state.
  static std::filesystem::path default_folder();

  explicit Registry(const std::filesystem::path& folder = default_folder());

  /// Runs a job to its end, on as many machines as that takes. A bad request throws an `InputError`, and is not
  /// recorded. A machine that cannot be deleted throws an `Error`, and leaves the job abandoned.
  Job submit(const Request& request, const Watcher& watcher = {}) const;
  /// The commands that `submit` would run if one machine were enough, as lines for a shell. It runs none.
  std::vector<std::string> dry_run(const Request& request) const;
  /// Takes over an abandoned job, on its machine if that is still there, and runs it to its end.
  Job resume(std::int64_t id, const Watcher& watcher = {}) const;
  /// Stops the command, brings back what it has written, and deletes the machine. Returns when that is done.
  Job cancel(std::int64_t id) const;
  /// Deletes leftover machines in every project and zone that a job has used. Each rented job ends with this.
  Sweep sweep() const;

  /// The oldest first.
  std::vector<Job> list() const;
  /// Throws an `InputError` if there is no such job.
  Job find(std::int64_t id) const;
  /// About a megabyte at most. The text is empty at the end.
  LogPage log(std::int64_t id, std::int64_t cursor = 0) const;
  /// The cursor from which about this many bytes of the log remain.
  std::int64_t log_tail(std::int64_t id, std::int64_t bytes) const;
  /// The losses and metrics that the job has printed so far.
  std::vector<Curve> curves(std::int64_t id) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace kerata::jobs
