#include "kerata/jobs/registry.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <random>

#include "core/environment.h"
#include "jobs/luggage.h"
#include "jobs/machine.h"
#include "jobs/mirror.h"
#include "jobs/providers/tpu_options.h"
#include "jobs/providers/tpu_sweep.h"
#include "jobs/request.h"
#include "jobs/runner.h"

namespace kerata::jobs {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kTokenDigits = 16;

Job new_job(const Request& request) {
  std::random_device random;
  return {.token = fmt::format("{:08x}{:08x}", random(), random()), .request = checked(request), .submitted = now()};
}

bool lacks_project(const Job& job) { return is_rented(job.request) && job.request.tpu.project.empty(); }

std::vector<Job> read_jobs(const fs::path& registry, std::optional<std::int64_t> id) {
  if (std::error_code ignored; !fs::exists(Database::file_in(registry), ignored)) return {};
  Database database(registry);
  std::vector<Job> jobs = database.jobs(id);
  for (Job& job : jobs) {
    if (job.closed) continue;
    const JobFolder folder(registry, job.token);
    make_private(folder.path());  // A copy or a backup may have lost its mode.
    if (folder.is_locked()) continue;
    job = database.jobs(job.id).at(0);  // Its runner may have closed it, and gone, since it was read.
    job.abandoned = !job.closed;
  }
  return jobs;
}

// A runner that dies while it packs, or while it tidies up, leaves a folder that no open job owns. So does the loss
// of jobs.db, but then the mirror may hold the only copy of a run.
void remove_stray_folders(const fs::path& registry, const std::vector<Job>& jobs) {
  const auto an_hour_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  for (const auto& entry : fs::directory_iterator(registry)) {
    const std::string token = entry.path().filename();
    const JobFolder folder(registry, token);
    const auto owns_it = [&](const Job& job) { return job.token == token && !job.closed; };
    if (token.size() != kTokenDigits || std::ranges::any_of(jobs, owns_it)) continue;
    std::error_code error;
    const bool is_old = fs::last_write_time(folder.lock(), error) < an_hour_ago && !error;
    if (is_old && !folder.is_locked() && is_mirror_empty(folder)) fs::remove_all(folder.path(), error);
  }
}

// The caller holds the folder's lock.
Job run_to_end(const fs::path& registry, Database& database, Job job, const Watcher& watcher) {
  const JobFolder folder(registry, job.token);
  job = Runner(database, std::move(job), folder, watcher).run();
  if (!is_rented(job.request)) return job;
  const Sweep sweep = sweep_tpu_zones(database.jobs());
  for (const std::string& machine : sweep.deleted) warn("the machine {} was left over, and has been deleted", machine);
  for (const std::string& problem : sweep.problems) warn("{}; `kerata job sweep` tries again", problem);
  return job;
}

// Runs the job to its end, unless another process is doing so.
std::optional<Job> take_over(const fs::path& registry, const Job& known, const Watcher& watcher) {
  const JobFolder folder(registry, known.token);
  const std::optional<Descriptor> lock = folder.try_to_lock();
  if (!lock) return std::nullopt;
  Database database(registry);
  Job job = database.jobs(known.id).at(0);
  if (!job.closed) return run_to_end(registry, database, std::move(job), watcher);
  std::error_code ignored;
  fs::remove_all(folder.path(), ignored);
  return job;
}

}  // namespace

fs::path Registry::default_folder() {
  const auto variable = [](const char* name) { return fs::path(environment_variable(name)); };
  if (auto folder = variable("KERATA_JOBS"); !folder.empty()) return folder;
  if (const auto folder = variable("XDG_STATE_HOME"); !folder.empty()) return folder / "kerata/jobs";
  if (const auto home = variable("HOME"); !home.empty()) return home / ".local/state/kerata/jobs";
  reject("there is no place to keep jobs: set HOME or KERATA_JOBS");
}

Registry::Registry(const fs::path& folder) : folder_(fs::absolute(folder)) {
  if (!folder_.has_filename()) folder_ = folder_.parent_path();
}

Job Registry::submit(const Request& request, const Watcher& watcher) const {
  Job job = new_job(request);
  const JobFolder folder(folder_, job.token);
  packing_commands(job.request, folder);  // Finds what is missing before anything is written.
  if (lacks_project(job)) job.request.tpu.project = default_project();

  create_private_folder(folder_);
  Database database(folder_);
  remove_stray_folders(folder_, database.jobs());
  const std::optional<Descriptor> lock = folder.try_to_lock();
  try {
    pack_luggage(job.request, folder, watcher.wants_to_cancel);
    job.submitted = now();
    job.id = database.add(job);
  } catch (...) {
    fs::remove_all(folder.path());
    throw;
  }
  return run_to_end(folder_, database, std::move(job), watcher);
}

std::vector<std::string> Registry::dry_run(const Request& request) const {
  Job job = new_job(request);
  Words lines;
  if (lacks_project(job)) {
    lines.push_back(project_question().to_line());
    job.request.tpu.project = "PROJECT";
  }
  job.attempts.push_back(next_attempt(job, job.submitted));
  const JobFolder folder(folder_, job.token);
  const std::unique_ptr<Provider> provider = make_provider(job, folder);
  const Provider::Plan plan = provider->plan(job.attempts.back());
  for (const auto& commands :
       {packing_commands(job.request, folder), plan.before, Machine(*provider, job, folder).plan(), plan.after}) {
    for (const Command& command : commands) lines.push_back(command.to_line());
  }
  return lines;
}

Job Registry::resume(std::int64_t id, const Watcher& watcher) const {
  const Job job = find(id);
  if (job.closed) reject("job {} has ended ({}), so there is nothing to resume", id, to_string(job.state));
  std::optional<Job> ended = take_over(folder_, job, watcher);
  if (!ended) reject("job {} has a runner already; `kerata job logs {} --follow` shows its log", id, id);
  return *std::move(ended);
}

Job Registry::cancel(std::int64_t id) const {
  Job job = find(id);
  Database(folder_).request_cancel(id);
  for (; !job.closed; job = find(id)) {
    if (job.abandoned && take_over(folder_, job, {})) continue;
    sleep_seconds(0.1);
  }
  return job;
}

Sweep Registry::sweep() const { return sweep_tpu_zones(list()); }

std::vector<Job> Registry::list() const { return read_jobs(folder_, std::nullopt); }

Job Registry::find(std::int64_t id) const {
  std::vector<Job> found = read_jobs(folder_, id);
  if (found.empty()) reject("there is no job {}; `kerata job list` shows the jobs", id);
  return std::move(found.front());
}

LogPage Registry::log(std::int64_t id, std::int64_t cursor) const {
  const Job job = find(id);
  return Database(folder_).log(job.id, cursor);
}

std::int64_t Registry::log_tail(std::int64_t id, std::int64_t bytes) const {
  const Job job = find(id);
  return Database(folder_).log_tail(job.id, bytes);
}

std::vector<Curve> Registry::curves(std::int64_t id) const {
  const Job job = find(id);
  return Database(folder_).curves(job.id);
}

}  // namespace kerata::jobs
