#include "cli/stop_on_signal.h"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>

namespace kerata::cli {
namespace {

using SignalClock = std::chrono::steady_clock;

constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP};

std::atomic<int> ending_signal = 0;
std::atomic<SignalClock::time_point> ending_signal_time;

void end_by(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void note_ending_signal(int number) {
  constexpr std::chrono::seconds kEcho(1);  // `timeout` and a closing terminal send one signal twice.
  if (ending_signal == 0) {
    ending_signal_time = SignalClock::now();
    ending_signal = number;
  } else if (SignalClock::now() - ending_signal_time.load() >= kEcho) {
    end_by(number);
  }
}

void handle_unless_ignored(void (*handler)(int)) {
  for (const int number : kEndingSignals) {
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

}  // namespace

void StopOnSignal::on_progress(Progress& /*progress*/) {
  if (!is_watching_) handle_unless_ignored(note_ending_signal);
  is_watching_ = true;
  if (ending_signal != 0) throw Stopped();
}

void StopOnSignal::release() {
  if (is_watching_) handle_unless_ignored(SIG_DFL);
  is_watching_ = false;
  if (ending_signal != 0) end_by(ending_signal);
}

}  // namespace kerata::cli
