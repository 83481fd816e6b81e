#pragma once

#include <memory>
#include "backends/cpu/serving/lane.h"

namespace kerata::backends::cpu {

struct RowOptions {
  std::int64_t most_rows = 1;  // That are computed at once.
  int callers = 1, threads = 1;
  std::size_t most_programs =
      0;  // That a lane keeps. With 0 the function has no open size, and all are compiled at once.
  // If so, rows are computed in batches of `most_rows` and one of the rest. Otherwise in any groups.
  bool mixes_rows = false;
};

// The numbers of rows that a function with these options may ask for a graph of, in falling order.
std::vector<std::int64_t> row_counts(const RowOptions& options);

// Applies a function to any number of rows, for any number of threads at once. Each caller claims a lane, which holds
// programs and memory of its own. All share the weights.
class RowFunction {
 public:
  // It holds a lane while it lives.
  class Call {
   public:
    // `sizes` must outlive it.
    Call(const RowFunction& function, std::span<const std::int64_t> sizes);

    // Until run().
    const graph::Types& output_rows() const { return of_one_row_->output_rows; }
    void run(std::int64_t rows, const RowArrays& arrays);

   private:
    // From row `first` on, in the largest programs that fit, so no row is ever padded or copied.
    void run_in_groups(const RowArrays& arrays, std::int64_t first, std::int64_t rows, std::int64_t most,
                       ThreadPool* pool);
    void share_rows(const RowArrays& arrays, std::int64_t rows, std::int64_t group);

    const RowFunction& function_;
    std::span<const std::int64_t> sizes_;
    std::unique_ptr<Lane, void (*)(Lane*)> lane_;
    const Lane::Compiled* of_one_row_;
  };

  RowFunction(RowGraphs graphs, const RowOptions& options);
  RowFunction(const RowFunction&) = delete;
  RowFunction& operator=(const RowFunction&) = delete;
  ~RowFunction();

 private:
  std::unique_ptr<Lane> make_lane() const;
  Lane& claim_lane() const;

  RowGraphs graphs_;
  RowOptions options_;
  mutable ThreadPool pool_;
  std::vector<std::unique_ptr<Lane>> prepared_;
  mutable std::atomic<Lane*> added_ = nullptr;  // A list that only ever grows, at its head.
};

}  // namespace kerata::backends::cpu
