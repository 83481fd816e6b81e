#include "train/backup/stop_signals.h"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <mutex>

namespace kerata::train {
namespace {

constexpr std::array kStopSignals{SIGTERM, SIGINT, SIGHUP, SIGPIPE};

struct SignalWatch {
  std::mutex mutex;
  int watchers = 0;
  std::array<struct sigaction, NSIG> previous{};
  std::atomic<std::int64_t> first_at_ms = 0;  // 0 until a signal comes.
};
static_assert(std::atomic<std::int64_t>::is_always_lock_free);

constinit SignalWatch signal_watch;

// Never 0, and safe in a signal handler.
std::int64_t monotonic_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000 + 1;
}

void note_stop_signal(int number) {
  constexpr std::int64_t kEchoMs = 1000;  // Tools such as `timeout` send one signal twice.
  const std::int64_t now_ms = monotonic_ms();
  std::int64_t first_ms = 0;
  if (signal_watch.first_at_ms.compare_exchange_strong(first_ms, now_ms)) return;
  if (number == SIGINT && now_ms - first_ms >= kEchoMs) {
    sigaction(SIGINT, &signal_watch.previous[SIGINT], nullptr);
    raise(SIGINT);
  }
}

}  // namespace

StopSignals::StopSignals() {
  const std::scoped_lock lock(signal_watch.mutex);
  if (signal_watch.watchers++ > 0) return;
  signal_watch.first_at_ms = 0;
  struct sigaction action{};
  action.sa_handler = note_stop_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : kStopSignals) {
    struct sigaction& previous = signal_watch.previous[number];
    sigaction(number, nullptr, &previous);
    // A program that ignores or handles one of the others, as under nohup, means to go on after it.
    if (number == SIGTERM || number == SIGINT || previous.sa_handler == SIG_DFL) sigaction(number, &action, nullptr);
  }
}

StopSignals::~StopSignals() {
  const std::scoped_lock lock(signal_watch.mutex);
  if (--signal_watch.watchers > 0) return;
  for (const int number : kStopSignals) sigaction(number, &signal_watch.previous[number], nullptr);
}

bool StopSignals::received() const { return signal_watch.first_at_ms != 0; }

double StopSignals::seconds_ago() const {
  return received() ? static_cast<double>(monotonic_ms() - signal_watch.first_at_ms) / 1000 : 0;
}

}  // namespace kerata::train
