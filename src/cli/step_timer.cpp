#include "cli/step_timer.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <sstream>
#include <string>

#include "kerata/error.h"

namespace kerata::cli {
namespace {

// This includes loading the libraries. The kernel rounds the start down to a tick, so it is up to 10 ms too long.
double seconds_since_process_start() {
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int field = 3; field < 22; ++field) fields >> skipped;
  double start_ticks = 0;
  timespec now{};
  if (!(fields >> start_ticks) || clock_gettime(CLOCK_BOOTTIME, &now) != 0) throw Error("cannot read /proc/self/stat");
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9 -
         start_ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

}  // namespace

void StepTimer::on_train_batch_end(Progress& progress) {
  progress.logs();  // Waits for the device.
  if (progress.total_steps == 1) first_step_seconds_ = seconds_since_process_start();
  end_lap(progress);
  constexpr std::int64_t kLaps = 10;
  if (progress.total_steps == warmup_) set_batch_interval(std::max<std::int64_t>(steps_ / kLaps, 1));
}

void StepTimer::on_epoch_end(Progress& progress, Logs& /*logs*/) { end_lap(progress); }

void StepTimer::end_lap(const Progress& progress) {
  const auto now = std::chrono::steady_clock::now();
  const std::int64_t steps = progress.total_steps - lap_first_step_;
  if (lap_first_step_ >= warmup_ && steps > 0) {
    step_seconds_.push_back(std::chrono::duration<double>(now - lap_start_).count() / static_cast<double>(steps));
  }
  lap_first_step_ = progress.total_steps;
  lap_start_ = now;
}

double StepTimer::median_step_seconds() const {
  std::vector<double> sorted = step_seconds_;
  std::ranges::sort(sorted);
  return (sorted.at((sorted.size() - 1) / 2) + sorted.at(sorted.size() / 2)) / 2;
}

// getrusage would do, but its figure can be that of the parent process, from before the exec.
std::int64_t peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  std::int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  throw Error("cannot read the peak memory from /proc/self/status");
}

}  // namespace kerata::cli
