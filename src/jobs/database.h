#pragma once

#include <SQLiteCpp/Database.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "kerata/jobs/job.h"

namespace kerata::jobs {

// One connection to a registry's jobs.db, for one thread. Only a job's runner writes its rows, but for the request to
// cancel.
class Database {
 public:
  static std::filesystem::path file_in(const std::filesystem::path& registry) { return registry / "jobs.db"; }

  // Makes or upgrades the file. Throws an InputError if it is not one that this Kerata can read.
  explicit Database(const std::filesystem::path& registry);

  // Returns the job's id.
  std::int64_t add(const Job& job);
  // Writes the job, its last attempt and what has been added to its log, all or nothing. Its request is written
  // again once it is closed.
  void save(const Job& job, std::string_view new_log = {});

  void request_cancel(std::int64_t id);
  bool cancel_requested(std::int64_t id) const;

  // All of them, or the one.
  std::vector<Job> jobs(std::optional<std::int64_t> id = {});
  LogPage log(std::int64_t id, std::int64_t cursor) const;
  std::int64_t log_tail(std::int64_t id, std::int64_t bytes) const;
  std::vector<Curve> curves(std::int64_t id) const;

 private:
  std::vector<Attempt> attempts_of(std::int64_t id) const;

  SQLite::Database connection_;
};

}  // namespace kerata::jobs
