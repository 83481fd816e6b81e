#include "backends/cpu/runtime/profile.h"

#include <chrono>
#include <cstdlib>

#include "core/format.h"

namespace kerata::backends::cpu {

std::unique_ptr<Profile> Profile::if_requested(const std::vector<Step>& steps) {
  const char* setting = std::getenv("KERATA_CPU_PROFILE");
  return setting != nullptr && std::string_view(setting) == "1" ? std::make_unique<Profile>(steps) : nullptr;
}

Profile::Profile(const std::vector<Step>& steps) {
  for (const Step& step : steps) lines_.push_back({step.name, step.flops, step.bytes_accessed});
}

Profile::~Profile() {
  try {
    if (runs_ > 0) log(LogLevel::Info, table());
  } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor has nowhere to report a logger that fails.
  }
}

void Profile::run(const std::vector<Step>& steps, const Frame& frame) {
  auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i].run(frame);
    const auto end = std::chrono::steady_clock::now();
    const double seconds = std::chrono::duration<double>(end - start).count();
    lines_[i].seconds += seconds;
    lines_[i].least_seconds = runs_ == 0 ? seconds : std::min(lines_[i].least_seconds, seconds);
    start = end;
  }
  ++runs_;
}

std::string Profile::table() const {
  std::string text =
      fmt::format("{} kernels, run {} times\n   mean us   least us  GFLOP/s     GB/s  kernel", lines_.size(), runs_);
  const auto add = [&](const Line& line) {
    const double mean = line.seconds / static_cast<double>(runs_);
    text += fmt::format("\n{:10.1f} {:10.1f} {:8.1f} {:8.1f}  {}", mean * 1e6, line.least_seconds * 1e6,
                        line.flops / mean / 1e9, line.bytes / mean / 1e9, line.name);
  };
  Line total{"all"};
  for (const Line& line : lines_) {
    add(line);
    total.flops += line.flops;
    total.bytes += line.bytes;
    total.seconds += line.seconds;
    total.least_seconds += line.least_seconds;
  }
  add(total);
  return text;
}

}  // namespace kerata::backends::cpu
