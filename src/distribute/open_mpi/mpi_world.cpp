#include <mpi.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "core/format.h"
#include "core/stopwatch.h"
#include "distribute/open_mpi/farewell.h"
#include "distribute/open_mpi/sum_algorithm.h"
#include "distribute/open_mpi/sum_queue.h"
#include "distribute/world.h"

namespace kerata::distribute {
namespace {

using std::chrono::microseconds;

int ask_world(int (*question)(MPI_Comm, int*)) {
  int answer = 0;
  check_mpi(question(MPI_COMM_WORLD, &answer));
  return answer;
}

int count_of(std::span<const std::byte> part) {
  if (part.size() > INT_MAX) reject("{} are too much for a rank to send at once", format_bytes(part.size()));
  return static_cast<int>(part.size());
}

void expect_mpi_not_ended() {
  if (mpi_has_ended()) reject("the program has called MPI_Finalize, so the ranks can no longer work together");
}

// MPI moves data only while it is being called. So a thread calls it now and then while the caller computes, and the
// caller does so itself while it waits. A mutex keeps the two apart.
class MpiWorld final : public World {
 public:
  explicit MpiWorld(bool allows_thread) : allows_thread_(allows_thread) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  Ticket start_sum(std::span<std::byte> elements, DType dtype) override {
    const int queue = elements.size() <= kMostUrgentBytes ? kUrgent : kBulk;
    return locked([&] {
      ++operations_;
      const Ticket ticket{queue, queues_[queue].add(elements, dtype)};
      queues_[queue].advance();
      if (queue == kBulk) wake_mover();
      return ticket;
    });
  }

  void wait(Ticket ticket) override {
    locked([&] { advance_until([&] { return queues_[ticket.queue].has_finished(ticket.number); }); });
  }

  void abandon() override {
    const std::scoped_lock lock(mutex_);
    if (!failure_)
      failure_ = std::make_exception_ptr(Error("the ranks are out of step, since this one was interrupted"));
  }

  void broadcast(std::span<std::byte> bytes) override {
    constexpr std::size_t kMostBytes = 1 << 30;
    for (std::size_t first = 0; first < bytes.size(); first += kMostBytes) {
      const auto count = static_cast<int>(std::min(kMostBytes, bytes.size() - first));
      complete([&](MPI_Request* request) { return MPI_Ibcast(&bytes[first], count, MPI_BYTE, 0, control_, request); });
    }
  }

  void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const int count = count_of(own);
    complete([&](MPI_Request* request) {
      return MPI_Iallgather(own.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, control_, request);
    });
  }

  void gather_to_first(std::span<const std::byte> own, std::span<std::byte> all) override {
    const int count = count_of(own);
    complete([&](MPI_Request* request) {
      return MPI_Igather(own.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, 0, control_, request);
    });
  }

  void scatter_sum(std::span<const std::byte> all, std::span<std::byte> own) override {
    const int count = count_of(own) / static_cast<int>(sizeof(float));
    complete([&](MPI_Request* request) {
      return MPI_Ireduce_scatter_block(all.data(), own.data(), count, MPI_FLOAT, MPI_SUM, control_, request);
    });
  }

  bool all_ranks_fail() override { return say_farewell(true) == size_; }

  // MPI_Finalize waits for every rank, so it is only for when all are known to be on their way to it.
  void leave(int status) {
    if (getpid() != process_) return;  // A forked child is no rank.
    if (mpi_has_ended()) return;
    std::fflush(nullptr);
    if (say_farewell(status != 0)) {
      MPI_Finalize();
    } else {
      MPI_Abort(MPI_COMM_WORLD, status != 0 ? status : 1);
    }
  }

 private:
  // Small sums, such as a batch's statistics, hold up the step, so they do not queue behind the gradients.
  enum { kUrgent, kBulk };
  static constexpr std::size_t kMostUrgentBytes = 64 << 10;

  // After a failure MPI is not called again: it may still hold the addresses of memory that has been freed.
  template <class Work>
  auto locked(const Work& work) -> decltype(work()) {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    expect_mpi_not_ended();
    try {
      return work();
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

  template <class Start>
  void complete(const Start& start) {
    locked([&] {
      ++operations_;
      MPI_Request request = MPI_REQUEST_NULL;
      check_mpi(start(&request));
      advance_until([&] { return is_done(request); });
    });
  }

  // Says whether data seems to have moved, which MPI does not tell: a call with nothing to do returns at once.
  bool advance() {
    constexpr double kIdleSeconds = 10e-6;
    const Stopwatch stopwatch;
    for (SumQueue& queue : queues_) queue.advance();
    return stopwatch.seconds() > kIdleSeconds;
  }

  template <class Condition>
  void advance_until(const Condition& condition) {
    constexpr double kSpinSeconds = 0.005;
    for (Stopwatch idle; !condition();) {
      if (advance()) {
        idle = {};
      } else if (idle.seconds() < kSpinSeconds) {
        std::this_thread::yield();  // The rank that is awaited may need this core.
      } else {
        std::this_thread::sleep_for(microseconds(50));
      }
      if (since_company_checked_.seconds() > 0.1) {
        farewell_.expect_company(operations_);
        since_company_checked_ = {};
      }
    }
  }

  // The thread is started within a step, so it inherits the step's handling of denormals and adds as the caller does.
  void wake_mover() {
    if (allows_thread_ && !mover_.joinable()) mover_ = std::thread([this] { move_in_background(); });
    bulk_added_.notify_one();
  }

  // It shares its core with the computation, so it sleeps whenever a few calls find nothing to do.
  void move_in_background() {
    constexpr int kIdleCalls = 4;
    try {
      for (int idle_calls = 0;; ++idle_calls) {
        if (idle_calls >= kIdleCalls) std::this_thread::sleep_for(microseconds(500));
        idle_calls %= kIdleCalls;
        {
          std::unique_lock lock(mutex_);
          bulk_added_.wait(lock, [&] { return !queues_[kBulk].is_empty(); });
        }
        if (locked([&] { return advance(); })) idle_calls = -1;
      }
    } catch (const std::exception&) {
      return;  // The caller gets it from its next call.
    }
  }

  std::optional<int> say_farewell(bool failed) {
    try {
      return locked([&] { return farewell_.say(failed, operations_); });
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  const int rank_ = ask_world(MPI_Comm_rank), size_ = ask_world(MPI_Comm_size);
  const pid_t process_ = getpid();
  const bool allows_thread_;
  std::mutex mutex_;
  MPI_Comm control_ = new_communicator();
  std::array<SumQueue, 2> queues_;
  Farewell farewell_{rank_, size_};
  Stopwatch since_company_checked_;
  std::int64_t operations_ = 0;
  std::exception_ptr failure_;
  std::condition_variable bulk_added_;
  std::thread mover_;
};

// Never destroyed: its thread runs until the process ends.
MpiWorld* start_world() {
  expect_mpi_not_ended();
  int started_by_program = 0, threading = MPI_THREAD_SINGLE;
  check_mpi(MPI_Initialized(&started_by_program));
  check_mpi(started_by_program != 0 ? MPI_Query_thread(&threading)
                                    : MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading));
  choose_sum_algorithm(threading);
  auto* world = new MpiWorld(threading >= MPI_THREAD_SERIALIZED);
  if (started_by_program == 0) {
    on_exit([](int status, void* ended) { static_cast<MpiWorld*>(ended)->leave(status); }, world);
  }
  return world;
}

}  // namespace

World* kerata_open_world() {
  static World* const world = start_world();
  return world;
}

}  // namespace kerata::distribute
