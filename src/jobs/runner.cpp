#include "jobs/runner.h"

#include <utility>

#include "jobs/attendant.h"
#include "jobs/delivery.h"
#include "jobs/limits.h"
#include "jobs/mirror.h"
#include "jobs/request.h"
#include "jobs/variables.h"

namespace kerata::jobs {
namespace {

std::string still_costs(const Attempt& attempt, const std::exception& cause) {
  return fmt::format("the machine {} may still exist, and cost money: {}", attempt.machine, cause.what());
}

}  // namespace

std::unique_ptr<Provider> make_provider(const Job& job, const JobFolder& folder) {
  return is_rented(job.request) ? make_tpu_provider(job) : make_local_provider(job, folder.path());
}

Runner::Runner(Database& database, Job job, JobFolder folder, Watcher watcher)
    : ledger_(database, std::move(job), std::move(watcher)),
      job_(ledger_.job()),
      folder_(std::move(folder)),
      provider_(make_provider(job_, folder_)) {}

Job Runner::run() {
  try {
    while (!has_run()) advance();
  } catch (const Stranded& error) {
    ledger_.note(error.what());
    throw Error(fmt::format("{0}\nOnce that is mended, run `kerata job resume {1}` or `kerata job cancel {1}`.",
                            still_costs(attempt(), error), job_.id));
  } catch (const std::exception& error) {
    ledger_.conclude(State::Failed, error.what());
  }
  close();
  return job_;
}

void Runner::advance() {
  const bool has_machine = job_.unreleased() != nullptr;
  if (has_machine && attempt().outcome == Outcome::Open) {
    attend(/*is_new=*/false);
  } else if (has_machine) {
    release();
  } else if (ledger_.must_stop()) {
    ledger_.conclude_stopped();
  } else if (const std::int64_t count = job_.preemptions(); count > job_.request.max_restarts) {
    ledger_.conclude(State::Failed, fmt::format("it was interrupted {} times, which is over its limit", count));
  } else {
    acquire();
  }
}

void Runner::acquire() {
  if (refusals_ > 0) {
    const double seconds = seconds_to_wait(job_.request, refusals_);
    ledger_.enter(State::Waiting);
    ledger_.say(fmt::format("asking again in {:.1f} s", seconds));
    sleep_seconds(seconds, ledger_.when_stopping());
    if (ledger_.must_stop()) return;
  }
  ledger_.begin_attempt();
  ledger_.say("creating the machine " + attempt().machine);
  try {
    provider_->create(attempt(), ledger_.when_stopping());
  } catch (const Trouble& trouble) {
    return handle_refusal(trouble);
  }
  attempt().acquired = now();
  ledger_.save();
  refusals_ = failed_creations_ = 0;
  attend(/*is_new=*/true);
}

void Runner::handle_refusal(const Trouble& trouble) {
  using enum Trouble::Kind;
  // A request whose answer is lost is sent again, and the second may be refused because the first was granted.
  attempt().released = trouble.seems_to_have_no_effect && !is_seen_to_exist();
  ledger_.end_attempt(trouble.kind == NoCapacity ? Outcome::NoCapacity : Outcome::NotCreated);
  ++refusals_;
  failed_creations_ = trouble.kind == NoCapacity ? 0 : failed_creations_ + 1;
  // A quota that has been enough before may still count the machine that was just deleted.
  const bool is_hopeless = trouble.kind == Refused || (trouble.kind == Quota && job_.preemptions() == 0);
  if (is_hopeless || failed_creations_ == kMostFailures) return ledger_.conclude(State::Failed, trouble.what());
  ledger_.say(trouble.what());
}

bool Runner::is_seen_to_exist() {
  try {
    return provider_->inspect(attempt().machine) != Presence::Absent;
  } catch (const Trouble&) {
    return false;  // Whoever may not create a machine may often not look at one either.
  }
}

void Runner::attend(bool is_new) { presence_ = Attendant(ledger_, *provider_, folder_, is_new).attend(); }

void Runner::release() {
  for (int failures = 1;; ++failures) {
    try {
      delete_machine();
      break;
    } catch (const Trouble& trouble) {
      // A rented machine has a deadline, and until then is worth waiting for, however long the network is away.
      const bool has_tried_enough = failures >= kMostFailures;
      const GiveUp give_up = [&] { return has_tried_enough && (!attempt().deadline || ledger_.must_stop()); };
      if (trouble.kind == Trouble::Kind::Refused || give_up()) throw Stranded(trouble.what());
      ledger_.say(trouble.what());
      sleep_seconds(seconds_to_wait(job_.request, failures) / 2, give_up);
    }
  }
  attempt().ended = end_of(attempt(), now());
  attempt().released = true;
  ledger_.save();
}

void Runner::delete_machine() {
  const std::string& name = attempt().machine;
  const std::optional<Presence> known = std::exchange(presence_, std::nullopt);
  const Presence presence = known ? *known : provider_->inspect(name);
  if (presence == Presence::Foreign) {
    ledger_.say(fmt::format("the machine {} lacks this job's label, so it is left alone", name));
  } else if (presence != Presence::Absent) {
    ledger_.say("deleting the machine " + name);
    provider_->remove(name);
    if (has_run() && attempt().outcome != Outcome::Preempted) attempt().ended = now();
  }
}

void Runner::deliver() {
  ledger_.write();  // Until its end is on record the job can be resumed, and would need the mirror.
  const std::filesystem::path& destination = job_.request.output_folder;
  if (const Words strays = gather_strays(folder_); !strays.empty()) {
    ledger_.say(fmt::format("what the command wrote above its working folder goes to {}: {}",
                            (destination / kStraysFolder).string(), name_paths(strays)));
  }
  if (const std::int64_t count = deliver_mirror(folder_, destination); count > 0) {
    ledger_.say(fmt::format("brought {} file{} back to {}", count, count == 1 ? "" : "s", destination.string()));
  }
}

void Runner::close() {
  // Neither of these must keep the other from being done.
  Words problems;
  try {
    if (job_.unreleased() != nullptr) release();
  } catch (const std::exception& error) {
    problems.push_back(still_costs(attempt(), error));
  }
  std::string undelivered;
  try {
    deliver();
  } catch (const std::exception& error) {
    undelivered = fmt::format("the outputs are still in {}: {}", folder_.mirror().string(), error.what());
    problems.push_back(undelivered);
  }
  if (ledger_.has_finished_command()) ledger_.conclude_delivery(undelivered);
  if (!problems.empty()) {
    const std::string message = fmt::format("{}\n`kerata job cancel {}` tries again.", join(problems, "\n"), job_.id);
    ledger_.note(message);
    throw Error(message);
  }
  job_.closed = now();
  job_.request = without_values(job_.request);
  ledger_.write();
  std::error_code ignored;
  std::filesystem::remove_all(folder_.path(), ignored);
}

}  // namespace kerata::jobs
