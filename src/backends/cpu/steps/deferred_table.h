#pragma once

#include <memory>

#include "backends/cpu/steps/sparse_sum.h"

namespace kerata::backends::cpu {

// A large embedding with its optimizer's slots, in a program that runs several times in a row.
//
// Adam moves every row at every step, and so would drag the whole table through memory for a batch that uses a
// hundredth of it. But an unused row's next value depends only on its last, and on a few scalars. So those are noted,
// and the row is later taken through all the steps that it missed while it is in cache. Rows in use are kept up to date
// in a small table of their own. Each element goes through the same ops as ever, and so gets the same bits.
class DeferredTable {
 public:
  // Whether it pays for a table of which one run looks up or updates `used` rows.
  static bool suits(const Shape& table, std::int64_t used);

  // `arrays` are the state parameters that the update replaces, each by the output of the same number.
  DeferredTable(graph::Values arrays, std::int64_t used);

  // The group's anchor gathers from one of the arrays.
  void lower_lookup(Lowering& lowering, Group group);
  // The group's anchor is a SparseSum, and its members read only that, the arrays and scalars.
  void lower_update(Lowering& lowering, const Group& group);

  // The arrays are whole again after so many runs. Without this notice, nothing is deferred.
  void expect_runs(std::int64_t runs) {
    runs_left_ = runs;
    missed_ = 0;
  }
  void stop(const Frame& frame) {
    if (missed_ > 0) settle(frame);
    runs_left_ = 0;
  }

 private:
  static constexpr std::int64_t kMostMissed = 16;

  // The addresses that the ops need for one step, on the whole arrays or on the rows in use.
  enum class Rows { All, InUse };
  std::byte** addresses(Rows rows, std::int64_t step);
  Frame frame_of(const Frame& frame, Rows rows, std::int64_t step) { return {addresses(rows, step), frame.workers}; }
  float* row_in_use(std::size_t array, std::int64_t place) const;

  void look_up(const Frame& frame, const RowIndices& indices, std::size_t array, float* out);
  void update(const Frame& frame, const SparseSum& sum);
  void note_step(const Frame& frame);
  void take_into_use(const Frame& frame, const RowIndices& indices);
  void make_up_steps(const Frame& frame, Rows rows, std::int64_t begin, std::int64_t end, std::byte* scratch);
  void settle(const Frame& frame);

  graph::Values arrays_;
  std::int64_t rows_, width_, used_, capacity_;

  // The ops number their slots by this list: each array, each array's next value, and then the scalars.
  std::optional<Expression> ops_;
  std::vector<Slot> slots_;
  std::vector<std::byte*> addresses_;
  std::vector<std::vector<std::byte>> scalars_;  // By step and slot.

  std::int64_t runs_left_ = 0, missed_ = 0;
  std::shared_ptr<std::byte> in_use_;
  std::vector<std::int32_t> rows_in_use_, places_;  // Each is the other's inverse.
};

}  // namespace kerata::backends::cpu
