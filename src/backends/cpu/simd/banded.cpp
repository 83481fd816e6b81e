#include "backends/cpu/simd/banded.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/banded.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

constexpr int kMostVectors = HWY_REGISTERS / 8;
constexpr int64_t kPassWidth = int64_t{kMostVectors} * kLanes;

enum class Kind { Stores, Adds, AddsTransposed };

// One band, over `depths`, and as many vectors from `column` on as it takes to reach `end`, or as fit the registers.
template <Kind kKind, int kVectors = kMostVectors>
HWY_INLINE void multiply_band(const BandedProduct& product, int64_t band, Span depths, int64_t column, int64_t end) {
  if constexpr (kVectors > 1) {
    if (end - column <= int64_t{kVectors - 1} * kLanes) {
      return multiply_band<kKind, kVectors - 1>(product, band, depths, column, end);
    }
  }
  constexpr bool kTransposed = kKind == Kind::AddsTransposed;
  const int64_t lhs_stride = product.lhs_stride, rhs_stride = product.rhs_stride, out_stride = product.out_stride;
  float* out = product.out + band * kBandRows * out_stride + column;
  const float* rows[kBandRows];
  Floats sums[kBandRows][kVectors];
  HWY_UNROLL(8)
  for (int r = 0; r < kBandRows; ++r) {
    rows[r] = product.lhs + (band * kBandRows + r) * (kTransposed ? 1 : lhs_stride);
    make_opaque(rows[r]);
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) sums[r][v] = all(0);
  }

  const float* rhs = product.rhs + depths.begin * rhs_stride + column;
  int64_t index = depths.begin * (kTransposed ? lhs_stride : 1);
  const auto step = [&]<int kAhead>() HWY_ATTR __attribute__((always_inline)) {
    Floats right[kVectors];
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) right[v] = hn::Load(kFloats, rhs + v * kLanes);
    make_opaque(rhs += rhs_stride);
    add_outer_product<OnFloats, (kTransposed ? 0 : kAhead)>(rows, index, right, sums);
    if constexpr (kTransposed) make_opaque(index += lhs_stride);
  };
  const int64_t stop = depths.end * (kTransposed ? lhs_stride : 1);
  for (const int64_t unrolled_stop = stop - 3 * (kTransposed ? lhs_stride : 1); index < unrolled_stop;
       index += kTransposed ? 0 : 4) {
    step.template operator()<0>();
    step.template operator()<1>();
    step.template operator()<2>();
    step.template operator()<3>();
  }
  for (; index < stop; index += kTransposed ? 0 : 1) step.template operator()<0>();

  HWY_UNROLL(8)
  for (int r = 0; r < kBandRows; ++r, out += out_stride) {
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) {
      float* target = out + v * kLanes;
      hn::Store(kKind == Kind::Stores ? sums[r][v] : hn::Add(sums[r][v], hn::Load(kFloats, target)), kFloats, target);
    }
  }
}

HWY_INLINE Prefetcher prefetcher_of(const BandedProduct& product, int64_t columns) {
  return {product.prefetches, std::ssize(product.bands) * (columns / kPassWidth) + 1};
}

void multiply_columns(const BandedProduct& product) {
  Span all_columns;
  for (const Span& columns : product.bands) all_columns = all_columns.joined(columns);
  Prefetcher prefetcher = prefetcher_of(product, all_columns.size());
  for (int64_t column = all_columns.begin; column < all_columns.end; column += kPassWidth) {
    for (int64_t band = 0; band < std::ssize(product.bands); ++band) {
      prefetcher.take_turn();
      const Span columns = product.bands[band];
      if (columns.part(column, kPassWidth).empty()) continue;
      multiply_band<Kind::Stores>(product, band, {0, product.size}, column, columns.end);
    }
  }
}

// A pass's columns of the right operand stay in the first-level cache.
void add_depths(const BandedProduct& product) {
  Prefetcher prefetcher = prefetcher_of(product, product.size);
  for (int64_t column = 0; column < product.size; column += kPassWidth) {
    for (int64_t band = 0; band < std::ssize(product.bands); ++band) {
      prefetcher.take_turn();
      if (!product.bands[band].empty())
        multiply_band<Kind::Adds>(product, band, product.bands[band], column, product.size);
    }
  }
}

// The depth is short, so all of the right operand stays there.
void add_depths_transposed(const BandedProduct& product) {
  Prefetcher prefetcher = prefetcher_of(product, product.size);
  for (int64_t band = 0; band < std::ssize(product.bands); ++band) {
    for (int64_t column = 0; column < product.size && !product.bands[band].empty(); column += kPassWidth) {
      prefetcher.take_turn();
      multiply_band<Kind::AddsTransposed>(product, band, product.bands[band], column, product.size);
    }
  }
}

Banded find_banded() { return {multiply_columns, add_depths, add_depths_transposed}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_banded);

Banded banded() { return HWY_DYNAMIC_DISPATCH(find_banded)(); }

}  // namespace kerata::backends::cpu::simd
#endif
