#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace kerata::backends::cpu {

// The calling thread is worker 0. Each worker starts on its own stretch of the tasks, so it finds in its cache what the
// last kernel left there. Then it takes others' from their ends, so nobody waits for a worker that is asleep or has
// lost its core, unless it holds a task. A task's result must not depend on which worker runs it.
class ThreadPool {
 public:
  explicit ThreadPool(int size);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(threads_.size()) + 1; }

  // Calls `work(task, worker)`, which must not throw, for each task from 0 up to `tasks`. If the pool is serving
  // another thread, the caller does them all.
  template <class Work>
  void run(std::int64_t tasks, const Work& work) {
    if (tasks > 1 && !threads_.empty() && !taken_.exchange(true, std::memory_order_acquire)) {
      share({tasks, &work, [](const void* erased, std::int64_t task, int worker) {
               (*static_cast<const Work*>(erased))(task, worker);
             }});
      taken_.store(false, std::memory_order_release);
    } else {
      for (std::int64_t task = 0; task < tasks; ++task) work(task, 0);
    }
  }

 private:
  struct Job {
    std::int64_t tasks = 0;
    const void* work = nullptr;
    void (*call)(const void* work, std::int64_t task, int worker) = nullptr;
  };

  // The tasks of one worker that nobody has claimed.
  struct alignas(8) Stretch {
    std::int32_t begin = 0, end = 0;
  };
  struct alignas(128) Queue {
    // Negative if there is none.
    std::int32_t claim(bool from_front);

    std::atomic<Stretch> tasks;
  };

  void share(const Job& job);
  void claim_tasks(int worker);
  void serve(int worker);
  void stop();

  std::vector<Queue> queues_;
  std::vector<std::thread> threads_;
  std::atomic<bool> taken_ = false, stopping_ = false;
  alignas(64) Job job_;
  std::atomic<int> jobs_posted_ = 0, callers_core_ = -1;
  alignas(64) std::atomic<int> unfinished_ = 0;
};

}  // namespace kerata::backends::cpu
