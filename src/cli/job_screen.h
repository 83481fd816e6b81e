#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <ostream>
#include <string_view>
#include <thread>

#include "kerata/log.h"

namespace kerata::cli {

// While this lives, a thread of its own prints a job's output and Kerata's log, in order. So a reader that stalls, such
// as a pager or a terminal after Ctrl-S, does not keep the runner from copying checkpoints or deleting a machine.
class JobScreen {
 public:
  explicit JobScreen(std::ostream& output);
  JobScreen(const JobScreen&) = delete;
  JobScreen& operator=(const JobScreen&) = delete;
  // Waits until all is printed.
  ~JobScreen();

  // Past 64 MB that wait to be read, it leaves text out, and says so.
  void print(std::string_view text);

 private:
  void enqueue(std::function<void()> printing);
  void print_all(const std::stop_token& stop);

  std::ostream& output_;
  Logger logger_;
  std::atomic<std::size_t> unprinted_bytes_ = 0;
  bool is_skipping_ = false;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<std::function<void()>> queue_;
  std::jthread printer_;
};

}  // namespace kerata::cli
