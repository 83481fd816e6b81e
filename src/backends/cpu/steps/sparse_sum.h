#pragma once

#include "backends/cpu/steps/expression.h"
#include "backends/cpu/steps/row_indices.h"

namespace kerata::backends::cpu {

// An embedding's gradient: a scatter that adds rows into zeros. It is made a few rows at a time for the ops that
// follow, which are the optimizer, and so is never stored.
class SparseSum {
 public:
  static bool supports(const graph::Node& scatter);

  SparseSum(StepBuilder& step, const graph::Node& scatter);

  const RowIndices& indices() const { return indices_; }

  // Where the sum goes: to ops that run on a frame of their own, over `rows` rows.
  struct Receiver {
    const Expression* ops;
    Frame frame;
    std::int64_t rows;
    const std::int32_t* places = nullptr;  // Which of those each row of the table is, unless it is the same.
  };
  void run(const Frame& frame, const Receiver& receiver) const;

 private:
  void link_updates(const Frame& frame, const Receiver& receiver) const;
  void add_up_piece(const Frame& frame, std::int64_t piece, float* sums) const;
  void prefetch_piece(const Frame& frame, std::int64_t piece) const;

  RowIndices indices_;
  Place updates_;
  simd::Fold::Function add_ = simd::fold(graph::Reduction::Sum, DType::Float32).columns;
  std::int64_t piece_shift_, piece_rows_;
  Place firsts_, links_;
  std::int64_t sums_;  // In the scratch.
};

}  // namespace kerata::backends::cpu
