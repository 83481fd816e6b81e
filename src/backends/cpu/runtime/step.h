#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "backends/cpu/runtime/thread_pool.h"

namespace kerata::backends::cpu {

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) { return divide_up(value, unit) * unit; }

inline constexpr std::int64_t kCacheLine = 64;

// A block of memory that a program uses, by number. Its address is known only when the program runs.
using Slot = int;

struct Place {
  Slot slot = 0;
  std::int64_t offset = 0;  // In bytes.
};

struct Workers {
  ThreadPool* pool = nullptr;
  std::byte* scratch = nullptr;
  std::size_t scratch_bytes = 0;  // Of each worker.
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

  // Calls `work(begin, end, scratch)` on ranges that cover `count` items of `cost` elements each. They start at
  // multiples of `unit`. Work too small to repay a second thread is one range.
  template <class Work>
  void for_each_range(std::int64_t count, std::int64_t cost, std::int64_t unit, const Work& work) const {
    constexpr std::int64_t kLeastCostOfTask = 32768, kTasksPerThread = 32;
    if (count == 0) return;
    const std::int64_t tasks = std::min(count * cost / kLeastCostOfTask, workers.pool->size() * kTasksPerThread);
    if (tasks < 2) return work(std::int64_t{0}, count, workers.scratch);
    const std::int64_t length = round_up(divide_up(count, tasks), unit);
    for_each_task(divide_up(count, length), [&](std::int64_t task, std::byte* scratch) {
      work(task * length, std::min(count, (task + 1) * length), scratch);
    });
  }

  std::byte* const* addresses = nullptr;
  Workers workers;
};

// The step still works if `written` has the same memory as `read`.
struct Overwrite {
  Slot written = 0, read = 0;
  bool operator==(const Overwrite&) const = default;
};

// One kernel of a program. Each slot is written by one step alone.
struct Step {
  std::string name;
  std::function<void(const Frame&)> run;
  std::vector<Slot> reads, writes;
  std::vector<Overwrite> overwrites;
  std::int64_t scratch_bytes = 0;  // For each worker.
  double flops = 0, bytes_accessed = 0;
};

}  // namespace kerata::backends::cpu
