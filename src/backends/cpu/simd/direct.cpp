#include "backends/cpu/simd/direct.h"

#include <algorithm>
#include <type_traits>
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
// One row leaves registers for more sums, and needs them to keep the multipliers busy.
constexpr int kMostVectorsOfRow = std::min<int>(kWidestDirectPass / kLanes, 8);
constexpr bool kHasCheapMasks = HWY_MEM_OPS_MIGHT_FAULT == 0;

// How a pass reads and writes its last vector, which may have more lanes than there are columns left.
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

// The sums of `kRows` rows stay in registers. A row beyond the last repeats the last, and is not stored.
template <class Tail, int kRows, int kVectors, bool kFetches = false>
HWY_INLINE void multiply_block(const DirectProduct& product, int64_t row, int64_t column) {
  constexpr int64_t kBeforeTail = int64_t{kVectors - 1} * kLanes;
  const int64_t height = std::min<int64_t>(kRows, product.height - row);
  const Tail tail(kBeforeTail, product.width - column - kBeforeTail);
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
    right[kVectors - 1] = tail.load(rhs);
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
    for (int v = 0; v < kVectors - 1; ++v) {
      float* target = out + v * kLanes;
      hn::StoreU(accumulate ? hn::Add(sums[r][v], hn::LoadU(kFloats, target)) : sums[r][v], kFloats, target);
    }
    tail.store(sums[r][kVectors - 1], out, accumulate);
  }
}

template <class Tail, int kVectors>
HWY_NOINLINE void multiply_columns(const DirectProduct& product, int64_t column) {
  // It takes eight independent sums to keep the multipliers busy.
  constexpr int kRows = kVectors == 1 ? 8 : std::min(6, (HWY_REGISTERS - 1) / kVectors - 1);
  if constexpr (kRows < 4) {
    multiply_block<Tail, 1, kVectors>(product, 0, column);
  } else {
    for (int64_t row = 0; row < product.height;) {
      const int64_t left = product.height - row;
      if (left == 1) {
        multiply_block<Tail, 1, kVectors>(product, row++, column);
      } else if (kRows == 4 || left <= 4 || (kVectors > 1 && (left == 7 || left == 8))) {
        multiply_block<Tail, 4, kVectors>(product, row, column);
        row += 4;
      } else if (kVectors == kMostVectors && product.upcoming != nullptr && !product.upcoming->empty()) {
        multiply_block<Tail, kRows, kVectors, kVectors == kMostVectors>(product, row, column);
        row += kRows;
      } else {
        multiply_block<Tail, kRows, kVectors>(product, row, column);
        row += kRows;
      }
    }
  }
}

template <int kVectors = kMostVectorsOfRow>
HWY_INLINE void multiply_vectors(const DirectProduct& product, int64_t column, int64_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return multiply_vectors<kVectors - 1>(product, column, vectors);
  }
  constexpr bool kOverlaps = !kHasCheapMasks && kVectors > 1;
  multiply_columns<std::conditional_t<kOverlaps, OverlappingTail, MaskedTail>, kVectors>(product, column);
}

// One vector alone is slow. So the last two passes share what is left, or one takes three vectors of fewer rows.
HWY_INLINE int64_t vectors_of_next_pass(int64_t height, int64_t left) {
  const int64_t most = height == 1 ? kMostVectorsOfRow : kMostVectors;
  return left <= std::max<int64_t>(most, 3) ? left : std::min((left + 1) / 2, most);
}

void multiply_directly(const DirectProduct& product) {
  for (int64_t column = 0; column < product.width;) {
    const int64_t vectors = vectors_of_next_pass(product.height, (product.width - column + kLanes - 1) / kLanes);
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
