#pragma once

#include "backends/cpu/compiler/lowering.h"
#include "backends/cpu/simd/moments.h"

namespace kerata::backends::cpu {

// Whether it is a `batch_moments` composite whose features are on the last axis, and whose flags are for whole rows.
bool is_column_moments(const graph::Node& node);

// Computes such a composite from an array that the step reads, or has just written.
class ColumnMoments {
 public:
  // The step's work is in up to `ranges` ranges, which pass each element to add() once. There may be none.
  ColumnMoments(StepBuilder& step, const graph::Value& node, Place terms, std::int64_t ranges);

  std::int64_t columns() const { return columns_; }

  void start(const Frame& frame, std::int64_t range) const;
  // The elements from the row-major position `begin` up to `end`.
  void add(const Frame& frame, std::int64_t range, std::int64_t begin, std::int64_t end) const;
  // `width` elements from `begin`, and those below them. They must not reach beyond their row.
  void add_rows(const Frame& frame, std::int64_t range, std::int64_t begin, std::int64_t rows,
                std::int64_t width) const;
  void finish(const Frame& frame, std::int64_t ranges) const;

 private:
  float* tally(const Frame& frame, std::int64_t number) const;
  void add_counted(const Frame& frame, float* tally, std::int64_t row, std::int64_t end, std::int64_t column,
                   std::int64_t width) const;
  void add_in_own_pass(const Frame& frame) const;

  simd::Moments moments_ = simd::moments();
  std::int64_t columns_, rows_, rows_of_flag_, tally_stride_;
  // Where the ranges' tallies would be large beside their terms, finish() goes through the array in so many parts.
  std::int64_t own_parts_ = 0;
  Place terms_, flags_, tallies_, means_, variances_;
};

}  // namespace kerata::backends::cpu
