#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/simd/prefetches.h"
#include "backends/cpu/simd/span.h"

// Products in which each band of the result's rows needs only a span of the columns, or of the depth. All three
// matrices must have room for whole bands and whole vectors, since those are read and written.
namespace kerata::backends::cpu::simd {

inline constexpr std::int64_t kBandRows = 6;

struct BandedProduct {
  std::span<const Span> bands;
  std::int64_t size = 0;  // Of whichever the spans are not of: the depth or the columns.
  const float* lhs = nullptr;
  std::int64_t lhs_stride = 0;
  const float* rhs = nullptr;
  std::int64_t rhs_stride = 0;
  float* out = nullptr;
  std::int64_t out_stride = 0;
  Prefetches prefetches;
};

struct Banded {
  // Stores at least the spans of columns.
  void (*multiply_columns)(const BandedProduct& product);
  // These add the terms from the spans of the depth. For the second, a row of `lhs` is a step of the depth.
  void (*add_depths)(const BandedProduct& product);
  void (*add_depths_transposed)(const BandedProduct& product);
};

Banded banded();

}  // namespace kerata::backends::cpu::simd
