#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <span>
#include "backends/cpu/compiler/program.h"
#include "backends/cpu/serving/row_costs.h"

namespace kerata::backends::cpu {

// A frozen function of rows. Its graphs' parameters and results all have a first axis of rows, but for the report.
struct RowGraphs {
  // The graph for so many rows, and for these values of any other open sizes. Threads may call it at once.
  std::function<graph::Graph(std::int64_t rows, std::span<const std::int64_t> sizes)> make;
  // If set, the first result is no output but a few floats, which this gets after each run. It may throw.
  std::function<void(std::span<const float>)> check_report{};
  Precision precision = Precision::F32;
  std::shared_ptr<packed::Store> packed{};
};

// Where a call's arrays start.
struct RowArrays {
  std::span<const std::byte* const> inputs;
  std::span<std::byte* const> outputs;
};

// Programs, and the memory that they share, for one caller at a time.
class alignas(kCacheLine) Lane {
 public:
  struct Compiled {
    graph::Sizes sizes;
    std::int64_t rows;
    int threads;
    Program program;
    graph::Types input_rows{}, output_rows{};
    std::vector<std::int64_t> row_bytes{};  // Of the inputs, and then of the outputs.
    std::vector<float> report{};
    RowCosts costs{};          // Only the program for one row and one thread has them.
    std::uint64_t memory = 0;  // Which of the lane's blocks it is bound to.
  };

  // It keeps the programs that it has used last, up to so many.
  Lane(const RowGraphs& graphs, std::size_t most_programs) : graphs_(graphs), most_programs_(most_programs) {}

  // Looking first leaves the cache line of a busy lane with its owner.
  bool try_claim() {
    return !busy_.load(std::memory_order_relaxed) && !busy_.exchange(true, std::memory_order_acquire);
  }
  void release() { busy_.store(false, std::memory_order_release); }

  // Compiles it unless it is kept. It lasts while two others are asked for.
  Compiled& program(std::span<const std::int64_t> sizes, std::int64_t rows, int threads = 1);
  // From row `first` of the arrays on. A program for several threads needs a pool of so many.
  void run(Compiled& compiled, const RowArrays& arrays, std::int64_t first, ThreadPool* pool = nullptr);

  Lane* next = nullptr;

 private:
  Compiled compile(std::span<const std::int64_t> sizes, std::int64_t rows, int threads);

  std::atomic<bool> busy_ = false;
  const RowGraphs& graphs_;
  std::size_t most_programs_;
  std::list<Compiled> programs_;  // The latest used first.
  std::shared_ptr<std::byte> memory_;
  std::int64_t memory_bytes_ = 0;
  std::uint64_t blocks_ = 0;
  ThreadPool caller_alone_{1};
};

}  // namespace kerata::backends::cpu
