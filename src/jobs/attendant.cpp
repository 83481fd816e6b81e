#include "jobs/attendant.h"

#include <algorithm>
#include <utility>

#include "jobs/limits.h"

namespace kerata::jobs {
namespace {

constexpr double kSecondsToStop = 30;  // For the command to write a checkpoint, as on a spot machine.
constexpr double kShortestNap = 0.02;
constexpr double kWaitsBetweenInspections = 20;  // Five minutes, by default.
constexpr const char* kInMaintenance = "is going down for maintenance";

bool was_told_to_stop(const Report& report) {
  constexpr int kGoOnLater = 75;  // The exit code of a command that has saved its work and stopped.
  return !report.is_over() || report.phase == "stopped" || (report.phase == "exited" && report.exit_code == kGoOnLater);
}

std::string failure_of(const Report& report) {
  if (report.phase == "kerata-failed") return "this Kerata does not run on the machine; name an archive that does";
  if (report.phase == "disk-full") return "the machine's disk is full";
  const char* what = "the command";
  if (report.phase == "machine-failed") what = "preparing the machine";
  if (report.phase == "libtpu-failed") what = "installing libtpu";
  if (report.phase == "setup-failed") what = "the set-up script";
  return fmt::format("{} failed with exit code {}", what, report.exit_code);
}

}  // namespace

Attendant::Attendant(Ledger& ledger, Provider& provider, const JobFolder& folder, bool is_new)
    : ledger_(ledger),
      request_(ledger.job().request),
      provider_(provider),
      machine_(provider, ledger.job(), folder),
      presence_(is_new ? std::optional(Presence::Ready) : std::nullopt),
      is_unused_(is_new),
      time_to_fetch_(after_seconds(request_.sync_seconds)),
      time_to_inspect_(after_seconds(kWaitsBetweenInspections * request_.retry_seconds)) {}

std::optional<Presence> Attendant::attend() {
  while (attempt().outcome == Outcome::Open) {
    bool was_ready = false;
    try {
      was_ready = is_ready();
      if (!was_ready) break;
      // Where the command may have run, even a job that must stop logs in, to bring back its work.
      provider_.connect(attempt().machine, is_unused_ ? ledger_.when_stopping() : GiveUp());
      troubles_ = 0;
      follow();
    } catch (const Trouble& trouble) {
      handle_trouble(trouble, was_ready);
    }
  }
  return presence_;
}

bool Attendant::is_ready() {
  const std::optional<Presence> known = std::exchange(presence_, std::nullopt);
  const Presence presence = known ? *known : provider_.inspect(attempt().machine);
  if (presence == Presence::Changing) throw Trouble(Trouble::Kind::Passing, "the machine is not ready");
  // An unhealthy machine that may hold work is tried once more, to bring that back.
  const bool gets_last_try = presence == Presence::Unhealthy && !is_unused_ && !std::exchange(is_unhealthy_, true);
  if (presence == Presence::Ready || gets_last_try) {
    attempt().acquired = attempt().acquired.value_or(attempt().requested);
    return true;
  }
  presence_ = presence;
  if (attempt().acquired) {
    lose_machine(presence == Presence::Lost        ? "was preempted"
                 : presence == Presence::Unhealthy ? kInMaintenance
                                                   : "is gone");
  } else {
    ledger_.end_attempt(Outcome::NotCreated);  // The last runner died while it asked.
  }
  return false;
}

// Returns if the attempt is over, or when it is time to connect again.
void Attendant::handle_trouble(const Trouble& trouble, bool was_ready) {
  const bool is_refused = trouble.kind == Trouble::Kind::Refused;
  if (is_refused && !was_ready) throw Stranded(trouble.what());
  // While the provider itself cannot be reached, the fault is likely here, and the command is likely running.
  failed_connections_ += was_ready ? 1 : 0;
  if (ledger_.must_stop() && (is_refused || is_unused_ || troubles_ > 0 || failed_connections_ > 1)) {
    if (!is_unused_) ledger_.say("the command's latest files cannot be brought back: " + with_unfetched(trouble));
    return ledger_.conclude_stopped();
  }
  if (is_refused && !is_unused_) throw Stranded(trouble.what());
  if (is_refused || failed_connections_ == kMostFailures) {
    if (trouble.kind == Trouble::Kind::Disconnected && attempt().started) return lose_machine("does not answer");
    if (attempt().started) {
      throw Stranded(fmt::format("the command {}, but its files are still there: {}",
                                 has_succeeded_ ? "has ended" : "has run", with_unfetched(trouble)));
    }
    return ledger_.conclude(State::Failed, trouble.what());
  }
  if (!ledger_.must_stop()) ledger_.say(trouble.what());
  // The first is likely a preemption, which should be seen to at once.
  if (const int count = std::max(++troubles_, failed_connections_); count > 1) {
    sleep_seconds(seconds_to_wait(request_, count - 1) / 4, ledger_.when_stopping());
  }
}

void Attendant::follow() {
  machine_.greet();
  for (double nap = kShortestNap;; nap = std::min({nap * 1.5, 1.0, request_.sync_seconds})) {
    const Report report = machine_.poll(attempt().log_bytes);
    record_log(report);
    if (report.phase == "new") {
      if (attempt().started || attempt().log_bytes > 0) return lose_machine("has lost its disk");
      is_unused_ = true;
      if (ledger_.must_stop()) return ledger_.conclude_stopped();
      if (is_unhealthy_) return lose_machine(kInMaintenance);
      provider_.check_timer(attempt().machine, ledger_.when_stopping());
      ledger_.say(attempt().number == 1 ? "sending the files"
                                        : "sending the files, and all that the command has saved");
      machine_.start(ledger_.when_stopping());
      is_unused_ = false;
      continue;
    }
    is_unused_ = false;  // A start may have gone through though its answer was lost.
    if (!attempt().started && (report.phase == "running" || report.phase == "exited")) attempt().started = now();
    if (report.is_over() && report.has_more_log()) continue;
    if (report.is_over() || (out_of_patience_ && out_of_patience_())) {
      if (!report.elsewhere.empty()) {
        ledger_.add_output(report.elsewhere + "\n");
        machine_.stop();
      }
      has_succeeded_ = report.phase == "exited" && report.exit_code == 0;
      fetch_the_rest(report);
      return judge(report);
    }

    if (!out_of_patience_ && (ledger_.must_stop() || has_become_unhealthy())) {
      ledger_.enter(State::Stopping);
      ledger_.say("stopping the command");
      machine_.stop();
      out_of_patience_ = after_seconds(kSecondsToStop);
      nap = kShortestNap;
    } else if (!out_of_patience_ && report.phase == "running") {
      if (ledger_.job().state != State::Running) ledger_.enter(State::Running);
      fetch_if_due();
    }
    failed_connections_ = 0;
    if (!report.has_more_log()) sleep_seconds(nap, out_of_patience_ ? GiveUp() : ledger_.when_stopping());
  }
}

void Attendant::record_log(const Report& report) {
  // A line that is not whole is read again next time, unless there is no next time or it would never fit.
  const std::size_t whole_lines = report.log.find_last_of("\r\n") + 1;
  const bool takes_all = report.has_more_log() ? whole_lines == 0 : report.is_over();
  std::string text = report.log.substr(0, takes_all ? std::string::npos : whole_lines);
  if (text.empty()) return;
  attempt().log_bytes += std::ssize(text);
  if (takes_all && !report.has_more_log() && !text.ends_with('\n')) text += '\n';
  ledger_.add_output(text);
}

void Attendant::fetch_if_due() {
  if (!time_to_fetch_()) return;
  try {
    const Fetched fetched = fetch(ledger_.when_stopping());
    if (fetched.is_listed && std::exchange(missed_, fetched.missed) != fetched.missed && !missed_.empty()) {
      ledger_.say(fmt::format("cannot read {} on the machine, so there is no copy yet", name_paths(missed_)));
    }
  } catch (const Trouble&) {
    if (!ledger_.must_stop()) throw;  // Cut short on purpose, so the connection is good for the last copy.
  }
}

Fetched Attendant::fetch(const GiveUp& give_up) {
  const Time time = now();
  Fetched fetched = machine_.fetch(give_up);
  if (fetched.has_news) {
    attempt().saved = time;
    ledger_.save();
  }
  time_to_fetch_ = after_seconds(request_.sync_seconds);
  return fetched;
}

void Attendant::fetch_the_rest(const Report& report) {
  fetch({});  // First what is easy to have: the machine may have seconds left, and settling may fail.
  const bool goes_on = !ledger_.must_stop() &&
                       (was_told_to_stop(report) || report.phase == "vanished" || (is_unhealthy_ && !has_succeeded_));
  const Words others = machine_.settle(goes_on);
  if (const Words missed = fetch({}).missed; !missed.empty()) {
    throw Trouble(Trouble::Kind::Passing, fmt::format("cannot read {} on the machine", name_paths(missed)));
  }
  if (!others.empty()) ledger_.say("pipes, sockets and devices hold nothing to bring back: " + name_paths(others));
}

std::string Attendant::with_unfetched(const Trouble& trouble) const {
  try {
    const Words paths = trouble.kind == Trouble::Kind::Passing ? machine_.unfetched() : Words();
    if (!paths.empty()) return fmt::format("{} (not copied: {})", trouble.what(), name_paths(paths));
  } catch (const Trouble& other) {
    return fmt::format("{} (which files is not known: {})", trouble.what(), other.what());
  }
  return trouble.what();
}

// A machine may go on answering while its accelerator is gone and its command hangs.
bool Attendant::has_become_unhealthy() {
  if (is_unhealthy_ || !time_to_inspect_()) return is_unhealthy_;
  try {
    is_unhealthy_ = provider_.inspect(attempt().machine) == Presence::Unhealthy;
  } catch (const Trouble&) {
    is_unhealthy_ = false;  // The machine answers, which is all that is known.
  }
  time_to_inspect_ = after_seconds(kWaitsBetweenInspections * request_.retry_seconds);
  return is_unhealthy_;
}

void Attendant::judge(const Report& report) {
  const bool exited = report.phase == "exited";
  if (has_succeeded_) return ledger_.finish_command();
  if (was_told_to_stop(report)) {
    if (ledger_.must_stop()) return ledger_.conclude_stopped();
    return lose_machine(is_unhealthy_ ? kInMaintenance : "was told to stop");
  }
  if (report.phase == "vanished") return lose_machine("has lost the command");
  // A machine that is being taken away makes commands fail too.
  if (!is_ready()) return;
  if (is_unhealthy_) return lose_machine(kInMaintenance);
  if (exited) ledger_.job().exit_code = report.exit_code;
  ledger_.conclude(State::Failed, failure_of(report));
}

void Attendant::lose_machine(const std::string& why) {
  if (attempt().deadline && now() >= *attempt().deadline && ledger_.must_stop()) return ledger_.conclude_stopped();
  ledger_.end_attempt(Outcome::Preempted);
  ledger_.enter(State::Starting);
  ledger_.say(fmt::format("the machine {} {}", attempt().machine, why));
}

}  // namespace kerata::jobs
