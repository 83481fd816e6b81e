#include "jobs/ledger.h"

#include <utility>

#include "core/format.h"
#include "jobs/limits.h"
#include "jobs/variables.h"

namespace kerata::jobs {
namespace {

constexpr std::size_t kLongestUnwrittenLog = 64 << 20;

std::string remark_line(const Job& job, const std::string& remark) {
  return fmt::format("[job {}] {}", job.id, remark);
}

}  // namespace

Attempt next_attempt(const Job& job, Time at) {
  const std::int64_t number = std::ssize(job.attempts) + 1;
  Attempt attempt{.number = number, .machine = fmt::format("kerata-{}-{}", job.token, number), .requested = at};
  if (const auto limit = next_limit(job, at)) attempt.deadline = limit->time;
  return attempt;
}

Ledger::Ledger(Database& database, Job job, Watcher watcher)
    : database_(database), job_(std::move(job)), watcher_(std::move(watcher)) {}

void Ledger::write() {
  database_.save(job_, unwritten_log_);
  unwritten_log_.clear();
  is_behind_ = false;
}

void Ledger::save() {
  try {
    write();
  } catch (const std::exception& error) {
    tolerate(error);
    if (unwritten_log_.size() > kLongestUnwrittenLog) {
      unwritten_log_ = remark_line(job_, "a part of the log could not be recorded\n");
    }
  }
}

void Ledger::tolerate(const std::exception& error) {
  if (!std::exchange(is_behind_, true)) warn("{}; the job goes on", error.what());
}

void Ledger::enter(State state) {
  job_.state = state;
  save();
}

void Ledger::say(const std::string& remark) {
  note(remark);
  log(LogLevel::Info, remark_line(job_, remark));
}

void Ledger::note(const std::string& remark) {
  unwritten_log_ += remark_line(job_, remark) + "\n";
  save();
}

void Ledger::add_output(std::string_view text) {
  unwritten_log_ += without_values(text, job_.request);
  save();
  if (watcher_.on_output) watcher_.on_output(text);
}

void Ledger::begin_attempt() {
  write();  // The database takes only the last attempt, so the one before must be up to date.
  job_.attempts.push_back(next_attempt(job_, now()));
  job_.state = State::Starting;
  write();  // No machine is made that is not on record.
}

void Ledger::end_attempt(Outcome outcome) {
  attempt().outcome = outcome;
  attempt().ended = now();
}

void Ledger::conclude(State state, const std::string& message) {
  job_.state = state;
  job_.message = message;
  if (job_.unreleased() != nullptr && attempt().outcome == Outcome::Open) {
    attempt().outcome = state == State::Failed ? Outcome::Failed : Outcome::Stopped;
  }
  say(message.empty() ? std::string(to_string(state)) : fmt::format("{}: {}", to_string(state), message));
}

void Ledger::finish_command() {
  job_.exit_code = 0;
  job_.state = State::Stopping;
  attempt().outcome = Outcome::Stopped;
  say("the command has ended");
}

void Ledger::conclude_delivery(const std::string& problem) {
  attempt().outcome = problem.empty() ? Outcome::Succeeded : Outcome::Failed;
  job_.state = problem.empty() ? State::Succeeded : State::Failed;
  job_.message = problem;
  if (problem.empty()) say("succeeded");
}

bool Ledger::is_cancelled() {
  if (watcher_.wants_to_cancel && watcher_.wants_to_cancel()) job_.cancel_requested = true;
  try {
    if (job_.cancel_requested) {
      database_.request_cancel(job_.id);
    } else {
      job_.cancel_requested = database_.cancel_requested(job_.id);
    }
  } catch (const std::exception& error) {
    tolerate(error);
  }
  return job_.cancel_requested;
}

bool Ledger::must_stop() {
  if (!stop_reason_ && is_cancelled()) stop_reason_ = State::Cancelled;
  if (stop_reason_) return true;
  const Time time = now();
  if (const auto limit = next_limit(job_, time); limit && time >= limit->time_to_stop(job_))
    stop_reason_ = limit->state;
  return stop_reason_.has_value();
}

GiveUp Ledger::when_stopping() {
  return [this] { return must_stop(); };
}

void Ledger::conclude_stopped() {
  const Request& request = job_.request;
  const State state = stop_reason_.value();
  conclude(state, state == State::OutOfTime    ? fmt::format("it reached its limit of {} hours", *request.max_hours)
                  : state == State::OverBudget ? fmt::format("it reached its limit on cost, {}", *request.max_cost)
                                               : "");
}

}  // namespace kerata::jobs
