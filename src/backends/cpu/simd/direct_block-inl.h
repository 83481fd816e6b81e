// Included once for each instruction set.
#if defined(KERATA_SIMD_DIRECT_BLOCK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERATA_SIMD_DIRECT_BLOCK_INL_H
#undef KERATA_SIMD_DIRECT_BLOCK_INL_H
#else
#define KERATA_SIMD_DIRECT_BLOCK_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <type_traits>

#include "backends/cpu/simd/direct.h"
#include "backends/cpu/simd/register_tile-inl.h"

// As much of a direct product as the registers hold.
HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {

using std::int64_t;

// How a pass reads and writes its last vector, which may have more lanes than there are columns left.
struct WholeTail {
  WholeTail(int64_t at, int64_t) : at(at) {}

  HWY_INLINE Floats load(const float* row) const { return hn::LoadU(kFloats, row + at); }
  HWY_INLINE void store(Floats sum, float* row, bool accumulate) const {
    hn::StoreU(accumulate ? hn::Add(sum, load(row)) : sum, kFloats, row + at);
  }

  int64_t at;
};

struct MaskedTail {
  MaskedTail(int64_t at, int64_t left) : at(at), left(left) {}

  HWY_INLINE Floats load(const float* row) const { return load_up_to(row + at, left); }
  HWY_INLINE void store(Floats sum, float* row, bool accumulate) const {
    store_up_to(accumulate ? hn::Add(sum, load(row)) : sum, row + at, left);
  }

  int64_t at, left;
};

// The vector ends at the last column, and so computes some earlier ones again.
struct OverlappingTail {
  OverlappingTail(int64_t start, int64_t left) : repeated(std::max<int64_t>(kLanes - left, 0)), at(start - repeated) {}

  HWY_INLINE Floats load(const float* row) const { return hn::LoadU(kFloats, row + at); }
  HWY_INLINE void store(Floats sum, float* row, bool accumulate) const {
    if (accumulate) sum = hn::IfThenElse(hn::FirstN(kFloats, repeated), load(row), hn::Add(sum, load(row)));
    hn::StoreU(sum, kFloats, row + at);
  }

  int64_t repeated, at;
};

// A few vectors' worth of the columns, for all rows.
struct DirectPass {
  const DirectProduct* product;  // It has a table of depths.
  bool has_contiguous_rows;      // The table is 0, 1, 2 and so on.
  const float *const *next_fetch, *const *end_of_fetches;
  int64_t steps_a_fetch;
  int64_t column = 0;
  const float* rhs = nullptr;
  int64_t rhs_stride = 0;
};

// The sums of `kRows` rows stay in registers. A row beyond `height` repeats the last, and is not stored. If
// `kContiguous`, the left operand's rows are, and the right operand is a panel.
template <class Tail, int kRows, int kVectors, bool kContiguous = false>
HWY_INLINE void multiply_block(DirectPass& pass, int64_t row, int64_t height) {
  constexpr int64_t kBeforeTail = int64_t{kVectors - 1} * kLanes;
  const DirectProduct& product = *pass.product;
  const Tail tail(kBeforeTail, product.width - pass.column - kBeforeTail);
  const float* rows[kRows];
  if (const std::int32_t* offsets = product.row_offsets) {
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) rows[r] = product.lhs + offsets[row + std::min<int64_t>(r, height - 1)];
  } else {
    rows[0] = product.lhs + row * product.lhs_row_stride;
    HWY_UNROLL(8)
    for (int r = 1; r < kRows; ++r) rows[r] = rows[r - 1] + (r < height ? product.lhs_row_stride : 0);
  }
  Floats sums[kRows][kVectors];
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    make_opaque(rows[r]);
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) sums[r][v] = all(0);
  }

  const float* rhs = pass.rhs;
  const int64_t rhs_stride = kContiguous ? kVectors * kLanes : pass.rhs_stride, depth = product.depth;
  const std::int32_t* depth_offsets = product.depth_offsets;
  int64_t k = 0;
  const auto step = [&]<int kAhead>() HWY_ATTR __attribute__((always_inline)) {
    Floats right[kVectors];
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors - 1; ++v) right[v] = hn::LoadU(kFloats, rhs + v * kLanes);
    right[kVectors - 1] = tail.load(rhs);
    rhs += rhs_stride;
    make_opaque(k);
    if constexpr (kContiguous) {
      add_outer_product<OnFloats, kAhead>(rows, k, right, sums);
    } else {
      make_opaque(rhs);
      int64_t offset = (depth_offsets + k)[kAhead];
      add_outer_product<OnFloats, 0>(rows, offset, right, sums);
    }
  };
  constexpr int kUnrolled = kRows > 1 && !std::is_same_v<Tail, MaskedTail> ? 4 : 1;
  const int64_t unrolled_depth = depth & -kUnrolled;
  do {
    if (pass.next_fetch != pass.end_of_fetches) prefetch_piece(*pass.next_fetch++);
    for (const int64_t stop = std::min(k + pass.steps_a_fetch, unrolled_depth); k < stop; k += kUnrolled) {
      step.template operator()<0>();
      if constexpr (kUnrolled > 1) {
        step.template operator()<1>();
        step.template operator()<2>();
        step.template operator()<3>();
      }
    }
  } while (k < unrolled_depth);
  if constexpr (kUnrolled > 1) {
    for (; k < depth; ++k) step.template operator()<0>();
  }

  float* const out = product.out + pass.column;
  const int64_t out_stride = product.out_stride;
  const std::int32_t* out_offsets = product.out_offsets;
  const auto store = [&](bool accumulate) HWY_ATTR __attribute__((always_inline)) {
    float* next = out + row * out_stride;
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r, next += out_stride) {
      if (r == height) break;
      float* target = out_offsets != nullptr ? out + out_offsets[row + r] : next;
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors - 1; ++v) WholeTail(v * kLanes, kLanes).store(sums[r][v], target, accumulate);
      tail.store(sums[r][kVectors - 1], target, accumulate);
    }
  };
  if constexpr (std::is_same_v<Tail, WholeTail>) return product.accumulate ? store(true) : store(false);
  store(product.accumulate);
}

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
