#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/simd/packing.h"

namespace kerata::backends::cpu::simd {

// A kernel may read and write up to this many rows beyond the last.
inline constexpr std::int64_t kSpareRows = 6;
// The elements at each address of `upcoming`.
inline constexpr std::int64_t kPrefetchedFloats = 64;

// (height, depth) times a panel of (depth, width). The rows of the panel and of the sums are a full panel wide.
struct PanelProduct {
  std::int64_t height = 0, depth = 0, width = 0;
  const float* panel = nullptr;
  float* sums = nullptr;
  bool accumulate = false;
  std::span<const float* const> upcoming;  // Memory to fetch little by little, while the arithmetic hides the wait.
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
