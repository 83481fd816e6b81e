#pragma once

#include <cstdint>

#include "backends/cpu/simd/packing.h"
#include "backends/cpu/simd/prefetches.h"

namespace kerata::backends::cpu::simd {

// A kernel may read and write up to this many rows beyond the last.
inline constexpr std::int64_t kSpareRows = 6;

// (height, depth) times a panel of (depth, width). The rows of the panel and of the sums are a full panel wide.
struct PanelProduct {
  std::int64_t height = 0, depth = 0, width = 0;
  const float* panel = nullptr;
  float* sums = nullptr;
  bool accumulate = false;
  Prefetches upcoming;
  // If set, where the sparse kernel finds each row's sums. It may use one entry beyond the last.
  const std::int32_t* sum_offsets = nullptr;
};

struct Multiply {
  std::int64_t panel_width;
  bool pairs_rows;  // The kernels that skip zeros share a load between two rows where neither has one.
  void (*dense)(Rows lhs, const PanelProduct& product);
  // Does nothing and returns false unless the whole panel is finite, for only then can zeros be skipped.
  bool (*sparse)(Rows lhs, const Nonzeros& nonzeros, const PanelProduct& product);
  // For each wanted element, multiplies its row of `lhs` with its row of the panel, and sums to one vector.
  void (*masked)(Rows lhs, const Nonzeros& wanted, const PanelProduct& product);
  // Sums each of those vectors into its place among the panels of a tile.
  void (*scatter)(const float* vectors, const Nonzeros& wanted, std::int64_t height, std::int64_t first_column,
                  float* sums, std::int64_t panel_stride);
};

Multiply multiply();

}  // namespace kerata::backends::cpu::simd
