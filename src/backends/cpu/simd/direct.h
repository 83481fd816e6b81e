#pragma once

#include <cstdint>

#include "backends/cpu/runtime/upcoming.h"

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
  Upcoming* upcoming = nullptr;
};

// The kernel is fastest on a multiple of this many rows.
inline constexpr std::int64_t kDirectRows = 24;

inline constexpr std::int64_t kWidestDirectPass = 64;

struct Direct {
  std::int64_t lanes;
  std::int64_t pass_width;  // The columns that one pass over the left operand computes.
  void (*multiply)(const DirectProduct& product);
};

Direct direct();

}  // namespace kerata::backends::cpu::simd
