#include "backends/cpu/simd/direct.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/direct.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

constexpr int kMostVectors = HWY_REGISTERS / 8;
static_assert(kMostVectors * kLanes <= kWidestDirectPass);

// The sums of `kRows` rows stay in registers. A row beyond the last repeats the last, and is not stored.
template <int kRows, int kVectors, bool kFetches = false>
HWY_INLINE void multiply_block(const DirectProduct& product, int64_t row, int64_t column) {
  const int64_t height = std::min<int64_t>(kRows, product.height - row);
  const int64_t last_lanes = product.width - column - (kVectors - 1) * kLanes;
  const float* rows[kRows];
  Floats sums[kRows][kVectors];
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    rows[r] = product.lhs + product.row_offsets[row + std::min<int64_t>(r, height - 1)];
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) sums[r][v] = all(0);
  }

  const float* rhs = product.rhs + column;
  const int64_t rhs_stride = product.rhs_stride;
  Upcoming::Stretch fetch{};
  if constexpr (kFetches) fetch = product.upcoming->take(product.depth);
  for (const std::int32_t *offset = product.depth_offsets, *end = offset + product.depth; offset < end; ++offset) {
    if constexpr (kFetches) __builtin_prefetch(std::exchange(fetch.next, fetch.next + fetch.step), 0, 2);
    Floats right[kVectors];
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors - 1; ++v) right[v] = hn::LoadU(kFloats, rhs + v * kLanes);
    right[kVectors - 1] = load_up_to(rhs + (kVectors - 1) * kLanes, last_lanes);
    rhs += rhs_stride;
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) {
      const Floats left = all(rows[r][*offset]);
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(left, right[v], sums[r][v]);
    }
  }

  const int64_t out_stride = product.out_stride;
  const bool accumulate = product.accumulate;
  float* out = product.out + row * out_stride + column;
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r, out += out_stride) {
    if (r == height) break;
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) {
      const int64_t lanes = v < kVectors - 1 ? kLanes : last_lanes;
      float* target = out + v * kLanes;
      store_up_to(accumulate ? hn::Add(sums[r][v], load_up_to(target, lanes)) : sums[r][v], target, lanes);
    }
  }
}

template <int kVectors>
HWY_NOINLINE void multiply_columns(const DirectProduct& product, int64_t column) {
  // It takes eight independent sums to keep the multipliers busy.
  constexpr int kRows = kVectors == 1 ? 8 : 6;
  for (int64_t row = 0; row < product.height;) {
    const int64_t left = product.height - row;
    if (left == 1) {
      multiply_block<1, kVectors>(product, row++, column);
    } else if (left <= 4 || (kVectors > 1 && (left == 7 || left == 8))) {
      multiply_block<4, kVectors>(product, row, column);
      row += 4;
    } else if (kVectors == kMostVectors && product.upcoming != nullptr && !product.upcoming->empty()) {
      multiply_block<kRows, kVectors, kVectors == kMostVectors>(product, row, column);
      row += kRows;
    } else {
      multiply_block<kRows, kVectors>(product, row, column);
      row += kRows;
    }
  }
}

template <int kVectors = kMostVectors>
HWY_INLINE void multiply_vectors(const DirectProduct& product, int64_t column, int64_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return multiply_vectors<kVectors - 1>(product, column, vectors);
  }
  multiply_columns<kVectors>(product, column);
}

void multiply_directly(const DirectProduct& product) {
  for (int64_t column = 0; column < product.width;) {
    // One vector alone is slow, so the last two passes share what is left.
    const int64_t left = (product.width - column + kLanes - 1) / kLanes;
    const int64_t vectors = left <= kMostVectors ? left : std::min<int64_t>((left + 1) / 2, kMostVectors);
    multiply_vectors(product, column, vectors);
    column += vectors * kLanes;
  }
}

Direct find_direct() { return {kLanes, kMostVectors * kLanes, multiply_directly}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_direct);

Direct direct() { return HWY_DYNAMIC_DISPATCH(find_direct)(); }

}  // namespace kerata::backends::cpu::simd
#endif
