#pragma once

#include <memory>
#include <optional>

#include "jobs/job_folder.h"
#include "jobs/ledger.h"
#include "jobs/provider.h"

namespace kerata::jobs {

std::unique_ptr<Provider> make_provider(const Job& job, const JobFolder& folder);

// Takes a job from wherever its record says that it is to its end: it gets machines, leaves each to an Attendant, and
// deletes them. The caller holds the folder's lock.
//
// Each step is recorded before it is taken, and can be taken twice. So a runner may die at any moment, and a new job is
// only the simplest case of resuming.
class Runner {
 public:
  Runner(Database& database, Job job, JobFolder folder, Watcher watcher);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  Job run();

 private:
  void advance();
  void acquire();
  void handle_refusal(const Trouble& trouble);
  bool is_seen_to_exist();
  void attend(bool is_new);
  void release();
  void delete_machine();
  void deliver();
  void close();

  bool has_run() const { return is_final(job_.state) || ledger_.has_finished_command(); }
  Attempt& attempt() { return ledger_.attempt(); }

  Ledger ledger_;
  Job& job_;
  JobFolder folder_;
  std::unique_ptr<Provider> provider_;

  std::optional<Presence> presence_;  // From the last call to the provider, if that was just now.
  int refusals_ = 0;                  // In a row.
  int failed_creations_ = 0;          // In a row, of the refusals that are not for capacity.
};

}  // namespace kerata::jobs
