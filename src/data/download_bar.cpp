#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "core/format.h"
#include "kerata/datasets.h"

namespace kerata::datasets {

Progress progress_bar() {
  if (isatty(STDERR_FILENO) == 0) return {};
  using Clock = std::chrono::steady_clock;
  return [drawn = Clock::time_point()](std::string_view file, std::int64_t received, std::int64_t total) mutable {
    const bool finished = received == total;
    if (!finished && Clock::now() - drawn < std::chrono::milliseconds(100)) return;
    drawn = Clock::now();
    constexpr std::int64_t kWidth = 20;
    const std::int64_t filled = total > 0 ? kWidth * received / total : 0;
    std::string line = fmt::format("\r{} ", file);
    for (std::int64_t cell = 0; cell < kWidth; ++cell) line += cell < filled ? "━" : "·";
    line += fmt::format(" {}{}\x1b[K{}", format_bytes(received), total > 0 ? " of " + format_bytes(total) : "",
                        finished ? "\n" : "");
    std::fputs(line.c_str(), stderr);
  };
}

}  // namespace kerata::datasets
