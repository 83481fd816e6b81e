// Included once for each instruction set.
#if defined(KERATA_SIMD_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERATA_SIMD_PANEL_INL_H
#undef KERATA_SIMD_PANEL_INL_H
#else
#define KERATA_SIMD_PANEL_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "backends/cpu/simd/multiply.h"
#include "backends/cpu/simd/nonzeros-inl.h"
#include "backends/cpu/simd/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {

using std::int64_t;

inline constexpr int64_t kPanelWidth = kPanelVectors * kLanes;
// The dense kernel's sums take three quarters of the registers.
inline constexpr int kDenseRows = 6, kDenseVectors = HWY_REGISTERS / 8;

// The compiler can move this out of a loop, but not fold it into the sums within.
HWY_INLINE const float* as_computed(const float* address) {
  asm("" : "+r"(address));
  return address;
}

// The dense and the sparse kernel, on words whose product `Arithmetic::multiply_add` defines.
template <class Arithmetic>
struct PanelKernels {
  template <int kRows, int kVectors>
  static HWY_NOINLINE void multiply_registers(Rows lhs, const float* panel, int64_t depth, float* out,
                                              bool accumulate) {
    const float* rows[kRows];
    Floats sums[kRows][kVectors];
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) {
      rows[r] = lhs[r];
      __builtin_prefetch(out + r * kPanelWidth);
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[r][v] = all(0);
    }
    HWY_UNROLL(2)
    for (int64_t k = 0; k < depth; ++k, panel += kPanelWidth) {
      Floats right[kVectors];
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) right[v] = hn::Load(kFloats, panel + v * kLanes);
      HWY_UNROLL(8)
      for (int r = 0; r < kRows; ++r) {
        const Floats left = all(rows[r][k]);
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v) sums[r][v] = Arithmetic::multiply_add(left, right[v], sums[r][v]);
      }
    }
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) {
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) {
        float* target = out + r * kPanelWidth + v * kLanes;
        hn::Store(accumulate ? hn::Add(sums[r][v], hn::Load(kFloats, target)) : sums[r][v], kFloats, target);
      }
    }
  }

  template <int kRows>
  static HWY_INLINE void multiply_rows(Rows lhs, const PanelProduct& product, float* out, Prefetcher& prefetcher) {
    for (int64_t column = 0; column < product.width; column += kDenseVectors * kLanes) {
      prefetcher.take_turn();
      const int64_t left = product.width - column;
      const auto kernel = left <= kLanes       ? multiply_registers<kRows, 1>
                          : left <= 2 * kLanes ? multiply_registers<kRows, 2>
                                               : multiply_registers<kRows, kDenseVectors>;
      kernel(lhs, product.panel + column, product.depth, out + column, product.accumulate);
    }
  }

  static void dense(Rows lhs, const PanelProduct& product) {
    const int64_t calls = product.height / kDenseRows * (product.width / (kDenseVectors * kLanes));
    Prefetcher prefetcher(product.upcoming, std::max<int64_t>(calls, 1));
    for (int64_t row = 0; row < product.height;) {
      // Fewer than four rows have too few sums to keep the multipliers busy, so eight are split evenly.
      const int64_t left = product.height - row;
      if (left <= 4 || left == 7 || left == 8) {
        multiply_rows<4>(lhs + row, product, product.sums + row * kPanelWidth, prefetcher);
        row += 4;
      } else {
        multiply_rows<kDenseRows>(lhs + row, product, product.sums + row * kPanelWidth, prefetcher);
        row += kDenseRows;
      }
    }
  }

  static bool is_finite(const float* panel, int64_t depth) {
    Floats zeros[kPanelVectors];
    HWY_UNROLL(8)
    for (Floats& zero : zeros) zero = all(0);
    for (int64_t k = 0; k < depth; ++k, panel += kPanelWidth) {
      HWY_UNROLL(8)
      for (int v = 0; v < kPanelVectors; ++v) {
        zeros[v] = Arithmetic::multiply_add(all(0), hn::Load(kFloats, panel + v * kLanes), zeros[v]);
      }
    }
    HWY_UNROLL(8)
    for (int v = 1; v < kPanelVectors; ++v) zeros[0] = hn::Add(zeros[0], zeros[v]);
    return hn::AllFalse(kFloats, hn::IsNaN(zeros[0]));
  }

  // The sums of a row or two stay in registers, and each value adds its row of the panel to them.
  template <int kVectors>
  static HWY_NOINLINE void multiply_sparse(Rows lhs, const Nonzeros nonzeros, const PanelProduct& product) {
    constexpr int kRows = kRowsAtOnce<kVectors>;
    Prefetcher prefetcher(product.upcoming, (product.height + kRows - 1) / kRows);
    const float* panel = product.panel;
    const bool accumulate = product.accumulate;
    float* const all_sums = product.sums;
    const std::int32_t* sum_offsets = product.sum_offsets;
    for (int64_t row = 0, height = product.height; row < height; row += kRows) {
      prefetcher.take_turn();
      if (accumulate && all_zero<kRows>(nonzeros, row)) continue;
      const float* rows[kRows];
      float* out[kRows];
      Floats sums[kRows][kVectors];
      HWY_UNROLL(2)
      for (int r = 0; r < kRows; ++r) {
        rows[r] = lhs[row + r];
        out[r] = all_sums + (sum_offsets != nullptr ? sum_offsets[row + r] : (row + r) * kPanelWidth);
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v) sums[r][v] = accumulate ? hn::Load(kFloats, out[r] + v * kLanes) : all(0);
      }
      for_each_nonzero<kRows>(nonzeros, row,
                              [&](auto set, int64_t first, int64_t bit) HWY_ATTR __attribute__((always_inline)) {
                                Floats left[kRows];
                                HWY_UNROLL(2)
                                for (int r = 0; r < kRows; ++r)
                                  left[r] = all(set.has(r) ? as_computed(rows[r] + first)[bit] : 0);
                                const float* of_panel = as_computed(panel + first * kPanelWidth) + bit * kPanelWidth;
                                make_opaque(of_panel);
                                HWY_UNROLL(8)
                                for (int v = 0; v < kVectors; ++v) {
                                  const Floats right = hn::Load(kFloats, of_panel + v * kLanes);
                                  HWY_UNROLL(2)
                                  for (int r = 0; r < kRows; ++r) {
                                    if (set.has(r)) sums[r][v] = Arithmetic::multiply_add(left[r], right, sums[r][v]);
                                  }
                                }
                              });
      HWY_UNROLL(2)
      for (int r = 0; r < kRows; ++r) {
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v) hn::Store(sums[r][v], kFloats, out[r] + v * kLanes);
      }
    }
  }

  static bool sparse(Rows lhs, const Nonzeros& nonzeros, const PanelProduct& product) {
    if (!is_finite(product.panel, product.depth)) return false;
    const bool is_narrow = 2 * product.width <= kPanelWidth;
    (is_narrow ? multiply_sparse<kPanelVectors / 2> : multiply_sparse<kPanelVectors>)(lhs, nonzeros, product);
    return true;
  }
};

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
