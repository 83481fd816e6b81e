#include "data/workers.h"

#include <system_error>

#include "core/format.h"
#include "kerata/device.h"

namespace kerata::data {

Workers::Workers(std::int64_t threads) {
  try {
    while (std::ssize(threads_) < threads) threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  } catch (const std::system_error& error) {
    reject("could not start {} threads ({}); ask for fewer", threads, error.what());
  }
}

void Workers::post(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  posted_.notify_one();
}

void Workers::serve(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, stop, [&] { return !tasks_.empty(); });
    if (stop.stop_requested()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& work) {
  Workers workers(std::min<std::int64_t>(count, num_threads()));
  std::vector<std::future<void>> results;
  results.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) results.push_back(workers.submit([&work, i] { work(i); }));
  for (std::future<void>& result : results) result.get();
}

}  // namespace kerata::data
