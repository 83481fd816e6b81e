#include <algorithm>
#include <atomic>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/runtime/thread_pool.h"
#include "backends/cpu/simd/peak.h"
#include "core/memory.h"
#include "core/stopwatch.h"
#include "kerata/profile.h"

namespace kerata {
namespace backends::cpu {
namespace {

// `work(task)` returns how much it did. The best of several tries counts, since noise only ever slows one down.
template <class Work>
double best_rate(ThreadPool& pool, std::int64_t tasks, const Work& work) {
  constexpr int kTries = 5;
  double best = 0;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    std::atomic<double> done = 0;
    const Stopwatch stopwatch;
    pool.run(tasks, [&](std::int64_t task, int /*worker*/) { done += work(task); });
    best = std::max(best, done / stopwatch.seconds());
  }
  return best;
}

double arithmetic_ceiling(ThreadPool& pool) {
  constexpr std::int64_t kTasksPerThread = 64, kRounds = 100'000;
  return best_rate(pool, pool.size() * kTasksPerThread,
                   [](std::int64_t /*task*/) { return simd::multiply_add_in_registers(kRounds); });
}

// The better of reading, as a product does with its weights, and updating in place, as an optimizer does.
double memory_ceiling(ThreadPool& pool) {
  constexpr std::uint64_t kBeyondCaches = 512 << 20;
  // No multiple of a large power of two, or the streams within a task would compete for the same cache sets.
  constexpr std::int64_t kFloatsPerTask = 260'800, kBytesPerTask = kFloatsPerTask * sizeof(float);
  const auto tasks = static_cast<std::int64_t>(std::min(kBeyondCaches, memory_limit() / 4)) / kBytesPerTask;
  const std::shared_ptr<std::byte> memory = allocate(tasks * kBytesPerTask);
  const auto part = [&](std::int64_t task) { return reinterpret_cast<float*>(memory.get()) + task * kFloatsPerTask; };
  pool.run(tasks, [&](std::int64_t task, int /*worker*/) { std::fill_n(part(task), kFloatsPerTask, 1.0F); });

  const double reading = best_rate(pool, tasks, [&](std::int64_t task) {
    simd::read_all(part(task), kFloatsPerTask);
    return 1.0 * kBytesPerTask;
  });
  const double updating = best_rate(pool, tasks, [&](std::int64_t task) {
    simd::update_all(part(task), kFloatsPerTask);
    return 2.0 * kBytesPerTask;
  });
  return std::max(reading, updating);
}

}  // namespace
}  // namespace backends::cpu

Ceilings measure_ceilings() {
  backends::cpu::ThreadPool pool(backends::cpu::thread_count());
  return {backends::cpu::arithmetic_ceiling(pool), backends::cpu::memory_ceiling(pool)};
}

}  // namespace kerata
