#include "backends/cpu/simd/multiply.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/multiply.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr int kMaskedRows = kRowsAtOnce<kPanelVectors>;

void masked(Rows lhs, const Nonzeros& shared, const PanelProduct& product) {
  constexpr int64_t kRowsAhead = 4;
  const Nonzeros wanted = shared;  // The compiler can keep a copy in registers.
  Prefetcher prefetcher(product.upcoming, (product.height + kMaskedRows - 1) / kMaskedRows);
  const float* panel = product.panel;
  const bool accumulate = product.accumulate;
  float* sums = product.sums;
  for (int64_t row = 0, last = product.height - 1; row <= last; row += kMaskedRows) {
    prefetcher.take_turn();
    Floats left[kMaskedRows][kPanelVectors];
    HWY_UNROLL(2)
    for (int r = 0; r < kMaskedRows; ++r) {
      const float *source = lhs[std::min(row + r, last)], *coming = lhs[std::min(row + r + kRowsAhead, last)];
      HWY_UNROLL(8)
      for (int v = 0; v < kPanelVectors; ++v) {
        left[r][v] = hn::LoadU(kFloats, source + v * kLanes);
        if (v * kLanes % 16 == 0) __builtin_prefetch(coming + v * kLanes);
      }
    }
    for_each_nonzero<kMaskedRows>(wanted, row,
                                  [&](auto set, int64_t first, int64_t bit) HWY_ATTR __attribute__((always_inline)) {
                                    const float* right = as_computed(panel + first * kPanelWidth) + bit * kPanelWidth;
                                    make_opaque(right);
                                    Floats columns[kPanelVectors];
                                    HWY_UNROLL(8)
                                    for (int v = 0; v < kPanelVectors; ++v)
                                      columns[v] = hn::Load(kFloats, right + v * kLanes);
                                    HWY_UNROLL(2)
                                    for (int r = 0; r < kMaskedRows; ++r) {
                                      if (!set.has(r)) continue;
                                      Floats sum = accumulate ? hn::Load(kFloats, sums) : all(0);
                                      HWY_UNROLL(8)
                                      for (int v = 0; v < kPanelVectors; ++v)
                                        sum = hn::MulAdd(left[r][v], columns[v], sum);
                                      hn::Store(sum, kFloats, sums);
                                      sums += kLanes;
                                    }
                                  });
  }
}

void scatter(const float* vectors, const Nonzeros& wanted, int64_t height, int64_t first_column, float* sums,
             int64_t panel_stride) {
  for (int64_t row = 0; row < height; row += kMaskedRows) {
    for_each_nonzero<kMaskedRows>(wanted, row, [&](auto set, int64_t first, int64_t bit) HWY_ATTR {
      const std::size_t column = first_column + first + bit;
      for (int r = 0; r < kMaskedRows; ++r) {
        if (!set.has(r)) continue;
        sums[column / kPanelWidth * panel_stride + (row + r) * kPanelWidth + column % kPanelWidth] =
            hn::ReduceSum(kFloats, hn::Load(kFloats, vectors));
        vectors += kLanes;
      }
    });
  }
}

Multiply find_multiply() {
  return {kPanelWidth,
          kRowsAtOnce<kPanelVectors> > 1,
          PanelKernels<OnFloats>::dense,
          PanelKernels<OnFloats>::sparse,
          masked,
          scatter};
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_multiply);

Multiply multiply() { return HWY_DYNAMIC_DISPATCH(find_multiply)(); }

}  // namespace kerata::backends::cpu::simd
#endif
