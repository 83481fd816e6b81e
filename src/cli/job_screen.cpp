#include "cli/job_screen.h"

#include <string>
#include <utility>

#include "cli/output.h"

namespace kerata::cli {

JobScreen::JobScreen(std::ostream& output)
    : output_(output), printer_([this](const std::stop_token& stop) { print_all(stop); }) {
  logger_ = set_logger([this](LogLevel level, std::string_view message) {
    enqueue([this, level, line = std::string(message)] {
      if (logger_) logger_(level, line);
    });
  });
}

JobScreen::~JobScreen() { set_logger(logger_); }

void JobScreen::print(std::string_view text) {
  constexpr std::size_t kMostUnprinted = 64 << 20;
  const bool was_skipping = std::exchange(is_skipping_, unprinted_bytes_ > kMostUnprinted);
  if (is_skipping_) {
    if (!was_skipping) warn("a part of the log is not printed, since nothing read it; `kerata job logs` has it all");
    return;
  }
  unprinted_bytes_ += text.size();
  enqueue([this, piece = std::string(text)] {
    output_ << piece << std::flush;
    unprinted_bytes_ -= piece.size();
  });
}

void JobScreen::enqueue(std::function<void()> printing) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(printing));
  has_work_.notify_one();
}

void JobScreen::print_all(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, stop, [this] { return !queue_.empty(); })) {
    const std::function<void()> printing = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    printing();
    lock.lock();
  }
}

}  // namespace kerata::cli
