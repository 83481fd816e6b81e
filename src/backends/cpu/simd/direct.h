#pragma once

#include <cstdint>

#include "backends/cpu/runtime/upcoming.h"
#include "backends/cpu/simd/prefetches.h"

namespace kerata::backends::cpu::simd {

// (height, depth) times (depth, width), on operands that are read where they lie. Nothing beyond them is touched.
struct DirectProduct {
  std::int64_t height = 0, depth = 0, width = 0;
  // Element (r, k) is lhs[row_offsets[r] + depth_offsets[k]]. That fits a matrix, its transpose and an image's patches.
  const float* lhs = nullptr;
  const std::int32_t *row_offsets = nullptr, *depth_offsets = nullptr;
  const float* rhs = nullptr;
  std::int64_t rhs_stride = 0;
  float* out = nullptr;
  std::int64_t out_stride = 0;
  bool accumulate = false;
  Upcoming* upcoming = nullptr;  // Of contiguous bytes. Used only if there are no `prefetches`.
  // Each stands in for a table that is null. The kernel is fastest with no table of depths, and a stride of 1.
  std::int64_t lhs_row_stride = 0, lhs_depth_stride = 1;
  const std::int32_t* out_offsets = nullptr;  // If set, where each row of the result starts.
  bool rhs_is_packed = false;                 // By Direct::pack(), with this depth and width. It then has no stride.
  Prefetches prefetches;
};

// The kernel is fastest on a multiple of this many rows.
inline constexpr std::int64_t kDirectRows = 24;

inline constexpr std::int64_t kWidestDirectPass = 64;

struct Direct {
  std::int64_t lanes;
  std::int64_t pass_width;  // The columns that one pass over the left operand computes.
  void (*multiply)(const DirectProduct& product);
  // Lays out a right operand so that each pass reads its own stretch of `panels`, in order. That takes `depth` times
  // `width` elements, with the width rounded up to the lanes. If `transposed`, `stride` is from column to column.
  void (*pack)(const float* rhs, std::int64_t stride, bool transposed, std::int64_t depth, std::int64_t width,
               float* panels);
};

Direct direct();

}  // namespace kerata::backends::cpu::simd
