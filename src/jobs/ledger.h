#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jobs/database.h"
#include "jobs/process.h"
#include "kerata/jobs/registry.h"

namespace kerata::jobs {

// The attempt that would come next, if it were made at that time.
Attempt next_attempt(const Job& job, Time at);

// A running job's state and log, and their copy in the database.
//
// A full disk or a locked database must neither end the command nor keep a machine from being deleted. So only write()
// and begin_attempt() throw; the others leave what they cannot write for the next call.
class Ledger {
 public:
  Ledger(Database& database, Job job, Watcher watcher);

  Job& job() { return job_; }
  Attempt& attempt() { return job_.attempts.back(); }

  void write();
  void save();
  void enter(State state);
  void say(const std::string& remark);
  // For the log alone.
  void note(const std::string& remark);
  void add_output(std::string_view text);

  void begin_attempt();
  void end_attempt(Outcome outcome);
  void conclude(State state, const std::string& message);
  // The command has exited with 0, and the mirror is whole. The job succeeds only once that is delivered.
  void finish_command();
  bool has_finished_command() const { return job_.exit_code == 0; }
  // Only then. `problem` is empty if all is delivered. A later try may overturn a failure.
  void conclude_delivery(const std::string& problem);

  // Whether the job is cancelled, or near a limit. Once true, it stays so.
  bool must_stop();
  GiveUp when_stopping();
  // Only once must_stop().
  void conclude_stopped();

 private:
  bool is_cancelled();
  void tolerate(const std::exception& error);

  Database& database_;
  Job job_;
  Watcher watcher_;
  std::string unwritten_log_;
  bool is_behind_ = false;  // The user has been told that the database fails.
  std::optional<State> stop_reason_;
};

}  // namespace kerata::jobs
