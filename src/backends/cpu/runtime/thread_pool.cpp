#include "backends/cpu/runtime/thread_pool.h"

#include <hwy/cache_control.h>
#include <sched.h>

#include <chrono>
#include <system_error>

#include "backends/cpu/runtime/denormals.h"
#include "core/format.h"

namespace kerata::backends::cpu {
namespace {

// Waking a thread takes longer than the gap between two kernels, so this spins before it sleeps. It offers its core to
// others all along, in case the machine has more threads than cores.
void await_change(const std::atomic<int>& value, int old) {
  constexpr auto kPatience = std::chrono::microseconds(500);
  constexpr int kSpinsPerYield = 128;
  const auto start = std::chrono::steady_clock::now();
  do {
    for (int spin = 0; spin < kSpinsPerYield; ++spin) {
      if (value.load(std::memory_order_acquire) != old) return;
      hwy::Pause();
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() - start < kPatience);
  value.wait(old);
}

// Linux tends to wake a thread on its waker's core, and may take a second to move it to an idle one. This moves the
// thread at once, and leaves its affinity as it was.
void leave_core(int core) {
  cpu_set_t allowed;
  if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace

ThreadPool::ThreadPool(int size) : queues_(size) {
  try {
    for (int worker = 1; worker < size; ++worker) threads_.emplace_back([this, worker] { serve(worker); });
  } catch (const std::system_error& error) {
    stop();
    reject("could not start {} threads ({}); ask for fewer", size, error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  ++jobs_posted_;
  jobs_posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::share(const Job& job) {
  job_ = job;
  callers_core_.store(sched_getcpu(), std::memory_order_relaxed);
  unfinished_.store(static_cast<int>(job.tasks), std::memory_order_relaxed);
  const auto first_of = [&](int worker) {
    return static_cast<std::int32_t>((job.tasks * worker + size() - 1) / size());
  };
  for (int worker = 0; worker < size(); ++worker) {
    queues_[worker].tasks.store({first_of(worker), first_of(worker + 1)}, std::memory_order_release);
  }
  ++jobs_posted_;
  jobs_posted_.notify_all();
  claim_tasks(0);
  while (const int unfinished = unfinished_.load(std::memory_order_acquire)) await_change(unfinished_, unfinished);
}

std::int32_t ThreadPool::Queue::claim(bool from_front) {
  Stretch left = tasks.load(std::memory_order_relaxed);
  while (left.begin < left.end) {
    const Stretch rest = from_front ? Stretch{left.begin + 1, left.end} : Stretch{left.begin, left.end - 1};
    if (tasks.compare_exchange_weak(left, rest, std::memory_order_acquire)) return from_front ? left.begin : rest.end;
  }
  return -1;
}

// The job cannot end, and so cannot be replaced, before a claimed task is counted as finished.
void ThreadPool::claim_tasks(int worker) {
  int finished = 0;
  for (std::size_t i = 0; i < queues_.size(); ++i) {
    Queue& queue = queues_[(worker + i) % queues_.size()];
    for (std::int32_t task = 0; (task = queue.claim(i == 0)) >= 0; ++finished) job_.call(job_.work, task, worker);
  }
  if (finished > 0 && unfinished_.fetch_sub(finished) == finished) unfinished_.notify_one();
}

void ThreadPool::serve(int worker) {
  // On a crowded machine there is no idle core to find, so the worker does not keep trying.
  constexpr auto kLeastStay = std::chrono::milliseconds(20);
  std::chrono::steady_clock::time_point last_move;
  const FlushDenormals flush;
  while (true) {
    const int seen = jobs_posted_;
    if (stopping_) return;
    if (const int core = sched_getcpu(); core == callers_core_.load(std::memory_order_relaxed) &&
                                         std::chrono::steady_clock::now() - last_move > kLeastStay) {
      leave_core(core);
      last_move = std::chrono::steady_clock::now();
    }
    claim_tasks(worker);
    await_change(jobs_posted_, seen);
  }
}

}  // namespace kerata::backends::cpu
