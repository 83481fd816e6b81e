#include "train/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "backends/backend.h"
#include "core/format.h"
#include "kerata/model.h"

namespace kerata::train {
namespace {

constexpr std::int64_t kBarWidth = 20;
constexpr std::string_view kClearLine = "\r\033[K";

std::string short_duration(double seconds) {
  if (seconds >= 9.5) return fmt::format("{:.0f}s", seconds);
  if (seconds >= 0.9995) return fmt::format("{:.1f}s", seconds);
  if (seconds >= 0.9995e-3) return fmt::format("{:.3g}ms", seconds * 1e3);
  return fmt::format("{:.3g}us", seconds * 1e6);
}

std::string clock_time(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole >= 3600) return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
  return whole >= 60 ? fmt::format("{}:{:02}", whole / 60, whole % 60) : fmt::format("{}s", whole);
}

std::string step_count(std::int64_t step, std::optional<std::int64_t> steps) {
  const std::string total = steps ? std::to_string(*steps) : "?";
  return fmt::format("{:>{}}/{}", step, total.size(), total);
}

std::string bar(double share, std::int64_t width = kBarWidth) {
  const auto done = static_cast<std::int64_t>(share * static_cast<double>(width));
  std::string drawn = "\033[32m";
  for (std::int64_t i = 0; i < width; ++i) drawn += i == done ? "\033[90m━" : "━";
  return drawn + "\033[0m";
}

// 0 where the number of steps is unknown.
double share_done(const Progress& progress) {
  return progress.steps ? static_cast<double>(progress.step) / static_cast<double>(*progress.steps) : 0;
}

std::string time_left_or_spent(const Progress& progress) {
  const double share = share_done(progress);
  return share > 0 ? clock_time(progress.seconds * (1 - share) / share) + " left"
                   : clock_time(progress.seconds) + " so far";
}

// With `brief`, a name is cut to its last word, such as "accuracy".
std::string pace_and_logs(const Progress& progress, const Logs& logs, bool brief = false) {
  std::string text =
      short_duration(progress.seconds / std::max(static_cast<double>(progress.samples), 1.0)) + "/sample";
  for (const auto& [full_name, value] : logs) {
    const std::string name = brief ? full_name.substr(full_name.rfind('_') + 1) : full_name;
    const bool is_plain = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e9);
    text += is_plain ? fmt::format(" - {}: {:.4f}", name, value) : fmt::format(" - {}: {:.4e}", name, value);
  }
  return text;
}

}  // namespace

ProgressBar::Screen ProgressBar::Screen::standard_error(int verbose) {
  Screen screen{[](const std::string& text) { std::fputs(text.c_str(), stderr); }};
  const char* terminal = std::getenv("TERM");
  if (verbose == 1 && isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb")) {
    winsize size{};
    screen.columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  }
  if (const char* seconds = std::getenv("KERATA_PROGRESS_SECONDS"))
    screen.seconds_a_line = std::strtod(seconds, nullptr);
  return screen;
}

void ProgressBar::on_epoch_begin(Progress& progress) {
  shown_.reset();
  if (screen_.columns > 0 && names_epochs_)
    screen_.write(fmt::format("Epoch {}/{}\n", progress.epoch + 1, progress.epochs));
}

void ProgressBar::on_compile_begin(Progress& progress) {
  const Placement& placement = progress.model.placement();
  const std::string text = fmt::format("Compiling for {} x {} ...", placement.replicas(), placement.type());
  if (screen_.columns > 0) {
    screen_.write(std::string(kClearLine) + text);
    since_drawn_.emplace();
  } else if (placement.local() != Placement()) {  // The CPU backend is done before anyone would wonder.
    screen_.write(text + "\n");
  }
}

void ProgressBar::on_progress(Progress& progress) {
  constexpr double kSecondsAFrame = 0.1;
  if (screen_.columns == 0) return add_line(progress);
  if (since_drawn_ && since_drawn_->seconds() < kSecondsAFrame && progress.step > 1) return;
  const std::string count = step_count(progress.step, progress.steps);
  const double share = share_done(progress);
  const std::string time = time_left_or_spent(progress) + " ";
  // Reading the logs idles a remote device for a round trip.
  constexpr double kRoundTripsARead = 50;
  if (!shown_ ||
      since_read_.seconds() >= kRoundTripsARead * progress.model.placement().backend().round_trip_seconds()) {
    shown_ = progress.logs();
    since_read_ = {};
  }
  const Logs& logs = *shown_;

  // A line that wraps could not be redrawn, so first the names, then the bar and last the text give way.
  const std::int64_t room = screen_.columns - std::ssize(count) - 3;
  std::string text = time + pace_and_logs(progress, logs);
  if (std::ssize(text) + kBarWidth > room) text = time + pace_and_logs(progress, logs, true);
  const std::int64_t width = std::clamp(room - std::ssize(text), kBarWidth / 4, kBarWidth);
  text.resize(std::clamp<std::int64_t>(room - width, 0, std::ssize(text)));
  screen_.write(fmt::format("{}{} {} {}", kClearLine, count, bar(share, width), text));
  since_drawn_.emplace();
}

void ProgressBar::add_line(const Progress& progress) {
  if (!names_epochs_ || !(screen_.seconds_a_line > 0) || since_line_.seconds() < screen_.seconds_a_line) return;
  screen_.write(fmt::format("Epoch {}/{} - {} - {} - {}\n", progress.epoch + 1, progress.epochs,
                            step_count(progress.step, progress.steps), time_left_or_spent(progress),
                            pace_and_logs(progress, progress.logs())));
  since_line_ = {};
}

void ProgressBar::on_epoch_end(Progress& progress, Logs& logs) {
  const std::string count = step_count(progress.step, progress.steps.value_or(progress.step));
  const std::string time = short_duration(progress.seconds);
  if (screen_.columns > 0) {
    screen_.write(fmt::format("{}{} {} {} {}\n", kClearLine, count, bar(1), time, pace_and_logs(progress, logs)));
  } else {
    const std::string epoch = names_epochs_ ? fmt::format("Epoch {}/{} - ", progress.epoch + 1, progress.epochs) : "";
    screen_.write(fmt::format("{}{} - {} - {}\n", epoch, count, time, pace_and_logs(progress, logs)));
  }
  since_drawn_.reset();
}

void ProgressBar::on_train_end(Progress& /*progress*/) {
  if (since_drawn_) screen_.write("\n");
  since_drawn_.reset();
}

}  // namespace kerata::train
