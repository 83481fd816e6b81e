#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace kerata::data {

// Threads that start tasks in the order they came. When it is destroyed, those not yet started are dropped.
class Workers {
 public:
  explicit Workers(std::int64_t threads);

  // The future has the task's result or its exception.
  template <class Task>
  auto submit(Task task) {
    auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
    auto result = packaged->get_future();
    post([packaged] { (*packaged)(); });
    return result;
  }

 private:
  void post(std::function<void()> task);
  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> threads_;  // Last, so that they end before the rest does.
};

// Calls `work` with each number below `count`, on every core. Of several exceptions, the lowest number's is thrown.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& work);

}  // namespace kerata::data
