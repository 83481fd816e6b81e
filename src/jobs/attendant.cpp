#include "jobs/attendant.h"

#include <algorithm>
#include <utility>

#include "jobs/limits.h"

namespace kerata::jobs {
namespace {

constexpr double kSecondsToStop = 30;  // For the command to write a checkpoint, as on a spot machine.
constexpr double kShortestNap = 0.02;
constexpr int kGoOnLater = 75;  // The exit code of a command that has saved its work and stopped.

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
      time_to_fetch_(after_seconds(request_.sync_seconds)) {}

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
  if (presence == Presence::Ready) {
    attempt().acquired = attempt().acquired.value_or(attempt().requested);
    return true;
  }
  presence_ = presence;
  if (attempt().acquired) {
    lose_machine(presence == Presence::Lost ? "was preempted" : "is gone");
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
    if (!is_unused_) ledger_.say(fmt::format("the command's latest files cannot be brought back: {}", trouble.what()));
    return ledger_.conclude_stopped();
  }
  if (is_refused && !is_unused_) throw Stranded(trouble.what());
  if (is_refused || failed_connections_ == kMostFailures) {
    if (trouble.kind == Trouble::Kind::Disconnected && attempt().started) return lose_machine("does not answer");
    if (has_succeeded_) {
      throw Stranded(fmt::format("the command has succeeded, but its files are still there: {}", trouble.what()));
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
      if (ledger_.must_stop()) return ledger_.conclude_stopped();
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
      has_succeeded_ = report.phase == "exited" && report.exit_code == 0;
      fetch({});
      return judge(report);
    }

    if (!out_of_patience_ && ledger_.must_stop()) {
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
    fetch(ledger_.when_stopping());
  } catch (const Trouble&) {
    if (!ledger_.must_stop()) throw;  // Cut short on purpose, so the connection is good for the last copy.
  }
}

void Attendant::fetch(const GiveUp& give_up) {
  const Time time = now();
  if (machine_.fetch(give_up)) {
    attempt().saved = time;
    ledger_.save();
  }
  time_to_fetch_ = after_seconds(request_.sync_seconds);
  failed_connections_ = 0;
}

void Attendant::judge(const Report& report) {
  const bool exited = report.phase == "exited";
  if (has_succeeded_) {
    ledger_.job().exit_code = 0;
    return ledger_.conclude(State::Succeeded, "");
  }
  if (!report.is_over() || report.phase == "stopped" || (exited && report.exit_code == kGoOnLater)) {
    return ledger_.must_stop() ? ledger_.conclude_stopped() : lose_machine("was told to stop");
  }
  if (report.phase == "vanished") return lose_machine("has lost the command");
  // A machine that is being taken away makes commands fail too.
  if (!is_ready()) return;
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
