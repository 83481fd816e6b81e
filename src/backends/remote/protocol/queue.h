#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

namespace kerata::backends::remote {

// Hands items from one thread to another.
template <class Item>
class Queue {
 public:
  explicit Queue(std::uint64_t most_bytes = UINT64_MAX) : most_bytes_(most_bytes) {}

  // Waits until it holds less than its limit. False, with the item dropped, if it is closed.
  bool push(Item item, std::uint64_t bytes = 0) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || bytes_ < most_bytes_; });
    if (closed_) return false;
    items_.emplace_back(std::move(item), bytes);
    bytes_ += bytes;
    changed_.notify_all();
    return true;
  }

  // Waits for an item. There is none once it is closed and empty.
  std::optional<Item> pop() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !items_.empty(); });
    if (items_.empty()) return std::nullopt;
    std::optional<Item> item(std::move(items_.front().first));
    bytes_ -= items_.front().second;
    items_.pop_front();
    changed_.notify_all();
    return item;
  }

  template <class Predicate>
  bool holds(const Predicate& is_wanted) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(items_, is_wanted, &std::pair<Item, std::uint64_t>::first);
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<Item, std::uint64_t>> items_;
  std::uint64_t most_bytes_;
  std::uint64_t bytes_ = 0;
  bool closed_ = false;
};

}  // namespace kerata::backends::remote
