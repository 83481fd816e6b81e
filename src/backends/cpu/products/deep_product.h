#pragma once

#include "backends/cpu/products/epilogue.h"
#include "backends/cpu/products/operand.h"
#include "backends/cpu/simd/direct.h"

namespace kerata::backends::cpu {

// A dense product that is much deeper than its result is large: a weight's gradient over many rows. Both operands lie
// along the depth, so neither is transposed, and each is read from main memory once, behind the arithmetic.
class DeepProduct {
 public:
  static bool suits(const Factors& factors);

  DeepProduct(StepBuilder& step, const Factors& factors);

  void run(const Frame& frame, const Epilogue& epilogue) const;

 private:
  void run_task(const Frame& frame, std::int64_t part, const simd::Block& tile, std::byte* scratch) const;
  simd::Rows rows_from(const float* corner, std::int64_t stride, std::int64_t depth, std::byte* scratch) const;
  const float* prepare_left(const simd::Block& stored, const Frame& frame, std::byte* scratch) const;

  Operand lhs_, rhs_;
  simd::Direct direct_ = simd::direct();
  simd::Packing packing_ = simd::packing();
  bool packs_left_;  // A narrow pass does too little arithmetic for each cache line of a strided operand.
  std::int64_t tile_rows_, tile_columns_, row_tiles_, column_tiles_;
  std::int64_t part_depth_ = 0, parts_ = 0;  // Each part of the depth has sums of its own.
  std::vector<std::int32_t> row_offsets_, depth_offsets_;
  Place partials_;
  std::int64_t panel_, left_, stored_rows_;  // In the scratch.
};

}  // namespace kerata::backends::cpu
