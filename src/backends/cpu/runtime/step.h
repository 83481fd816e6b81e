#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "backends/cpu/runtime/thread_pool.h"
#include "backends/cpu/runtime/upcoming.h"

namespace kerata::backends::cpu {

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) { return divide_up(value, unit) * unit; }
// The size of the fewest equal pieces of at most about `most`.
constexpr std::int64_t even_piece(std::int64_t size, std::int64_t most, std::int64_t unit) {
  return std::min(size, round_up(divide_up(size, divide_up(size, most)), unit));
}

inline constexpr std::int64_t kCacheLine = 64;
// A larger array is not expected to be in a core's own caches.
inline constexpr std::int64_t kCachedBytes = 1 << 20;

// Into the second-level cache, which can wait for many more lines at once than the first.
inline void prefetch_floats(const float* data, std::int64_t begin, std::int64_t end) {
  for (std::int64_t i = begin; i < end; i += kCacheLine / 4) __builtin_prefetch(data + i, 0, 2);
}

// A block of memory that a program uses, by number. Its address is known only when the program runs.
using Slot = int;

struct Place {
  Slot slot = 0;
  std::int64_t offset = 0;  // In bytes.
};

struct Workers {
  // That of the worker whose scratch this is, or null.
  Upcoming* upcoming_in(std::byte* own) const {
    return upcoming ? reinterpret_cast<Upcoming*>(own + *upcoming) : nullptr;
  }

  ThreadPool* pool = nullptr;
  std::byte* scratch = nullptr;
  std::size_t scratch_bytes = 0;         // Of each worker.
  std::optional<std::int64_t> upcoming;  // Where each scratch holds an Upcoming, if it does.
};

// What a step runs with.
struct Frame {
  template <class T = std::byte>
  T* at(Place place) const {
    return reinterpret_cast<T*>(addresses[place.slot] + place.offset);
  }

  // Calls `work(task, scratch)` for each task, in parallel.
  template <class Work>
  void for_each_task(std::int64_t tasks, const Work& work) const {
    workers.pool->run(tasks, [&](std::int64_t task, int worker) {  //
      work(task, workers.scratch + worker * workers.scratch_bytes);
    });
  }

  static constexpr std::int64_t kRangesPerThread = 32;

  // The length of the ranges that cover `count` items of `cost` elements each. They start at multiples of `unit`. Work
  // too small to repay a second thread is one range.
  std::int64_t range_length(std::int64_t count, std::int64_t cost, std::int64_t unit) const {
    constexpr std::int64_t kLeastCostOfThread = 8192, kLeastCostOfRange = 32768;
    const std::int64_t threads = workers.pool->size(), total = count * cost;
    const std::int64_t ranges = total < threads * kLeastCostOfRange
                                    ? std::min(total / kLeastCostOfThread, threads)
                                    : threads * std::min(total / threads / kLeastCostOfRange, kRangesPerThread);
    return ranges < 2 ? count : round_up(divide_up(count, ranges), unit);
  }

  // Calls `work(begin, end, scratch)` on each of those ranges.
  template <class Work>
  void for_each_range(std::int64_t count, std::int64_t cost, std::int64_t unit, const Work& work) const {
    if (count == 0) return;
    const std::int64_t length = range_length(count, cost, unit);
    if (length >= count) return work(std::int64_t{0}, count, workers.scratch);
    for_each_task(divide_up(count, length), [&](std::int64_t task, std::byte* scratch) {
      work(task * length, std::min(count, (task + 1) * length), scratch);
    });
  }

  std::byte* const* addresses = nullptr;
  Workers workers;
  bool fixed_changed = true;  // Whether the fixed parameters may differ from those of the last run.
};

// The step still works if `written` has the same memory as `read`.
struct Overwrite {
  Slot written = 0, read = 0;
  bool operator==(const Overwrite&) const = default;
};

// One kernel of a program. Each slot is written by one step alone, but a concatenation's by one for each part.
struct Step {
  std::string name;
  std::function<void(const Frame&)> run;
  std::vector<Slot> reads, writes;
  std::vector<Overwrite> overwrites;
  std::int64_t scratch_bytes = 0;  // For each worker.
  double flops = 0, bytes_accessed = 0;
};

}  // namespace kerata::backends::cpu
