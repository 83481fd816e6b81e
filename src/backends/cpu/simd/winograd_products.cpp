#include <algorithm>

#include "backends/cpu/runtime/step.h"
#include "backends/cpu/simd/targets.h"
#include "backends/cpu/simd/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd_products.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/register_tile-inl.h"
#include "backends/cpu/simd/winograd_lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

constexpr int kMostRows = HWY_REGISTERS * 3 / 8, kFewestRows = kMostRows / 3 * 2;
constexpr WinogradProducts kSizes{kLanes, kPanelWidth, kMostRows, nullptr, nullptr};

// Sums in registers. The panels' width is a constant, so all that one turn reads is at fixed offsets from two pointers.
template <int kRows, int kVectors>
class Sums {
 public:
  HWY_INLINE Sums() {
    HWY_UNROLL(32)
    for (int i = 0; i < kRows * kVectors; ++i) sums_[i] = all(0);
  }

  // Adds `kSteps` products of a column and a row, and moves both on.
  template <bool kTransposed, int kSteps>
  HWY_INLINE void add(const float*& column, const float*& row) {
    constexpr int64_t kRowStride = kTransposed ? 1 : kPanelWidth, kStep = kTransposed ? kPanelWidth : 1;
    make_opaque(column);
    make_opaque(row);
    HWY_UNROLL(4)
    for (int k = 0; k < kSteps; ++k) {
      Floats right[kVectors];
      HWY_UNROLL(2)
      for (int v = 0; v < kVectors; ++v) right[v] = hn::LoadU(kFloats, row + k * kPanelWidth + v * kLanes);
      HWY_UNROLL(16)
      for (int r = 0; r < kRows; ++r) {
        const Floats left = all(column[k * kStep + r * kRowStride]);
        HWY_UNROLL(2)
        for (int v = 0; v < kVectors; ++v) {
          Floats& sum = sums_[r * kVectors + v];
          sum = hn::MulAdd(left, right[v], sum);
          keep_until_here(sum);
        }
        if constexpr (kVectors > 1) keep_until_here(left);
      }
      HWY_UNROLL(2)
      for (int v = 0; v < kVectors; ++v) keep_until_here(right[v]);
    }
    column += kSteps * kStep;
    row += kSteps * kPanelWidth;
  }

  HWY_INLINE void store(float* out, bool accumulate) {
    if (accumulate) {
      HWY_UNROLL(32)
      for (int i = 0; i < kRows * kVectors; ++i) sums_[i] = hn::Add(sums_[i], hn::LoadU(kFloats, out + offset(i)));
    }
    HWY_UNROLL(32)
    for (int i = 0; i < kRows * kVectors; ++i) hn::StoreU(sums_[i], kFloats, out + offset(i));
  }

 private:
  static constexpr int64_t offset(int i) { return i / kVectors * kPanelWidth + i % kVectors * kLanes; }

  Floats sums_[kRows * kVectors];
};

template <bool kTransposed, int kRows, int kVectors>
HWY_INLINE void multiply_block(const MatrixProducts& products, const float* lhs, const float* rhs, float* out) {
  constexpr int kUnrolled = 4;
  Sums<kRows, kVectors> sums;
  const float* const end = rhs + products.depth * kPanelWidth;
  if constexpr (kTransposed) {
    while (rhs + kUnrolled * kPanelWidth <= end) sums.template add<true, kUnrolled>(lhs, rhs);
  } else {
    for (; rhs + kPanelWidth * kPanelWidth <= end; lhs += products.lhs.panel_stride - kPanelWidth) {
      const float* const end_of_panel = lhs + kPanelWidth;
      do {
        sums.template add<false, kUnrolled>(lhs, rhs);
      } while (lhs != end_of_panel);
    }
  }
  while (rhs != end) sums.template add<kTransposed, 1>(lhs, rhs);
  sums.store(out, products.accumulate);
}

template <bool kTransposed, int kVectors>
HWY_INLINE void multiply_panel(const MatrixProducts& products, const float* lhs, const float* rhs, float* out,
                               Prefetcher& prefetcher) {
  constexpr int64_t kRowStride = kTransposed ? 1 : kPanelWidth;
  // The rows of a transposed matrix lie side by side only within a panel.
  int64_t left = products.height;
  do {
    const int64_t height = kTransposed ? std::min(left, kPanelWidth) : left;
    const float* rows = lhs;
    for (int64_t count = kSizes.padded_rows(height); count > 0;) {
      prefetcher.take_turn();
      const bool most = count >= kMostRows && count != 2 * kFewestRows;
      if (most) {
        multiply_block<kTransposed, kMostRows, kVectors>(products, rows, rhs, out);
      } else {
        multiply_block<kTransposed, kFewestRows, kVectors>(products, rows, rhs, out);
      }
      const int64_t done = most ? kMostRows : kFewestRows;
      count -= done;
      rows += done * kRowStride;
      out += done * kPanelWidth;
    }
    left -= height;
    lhs += products.lhs.panel_stride;
  } while (left > 0);
}

template <bool kTransposed>
void multiply(const MatrixProducts& products, int64_t places, Prefetches prefetches) {
  const int64_t blocks = divide_up(products.height, kMostRows) * divide_up(products.width, kPanelWidth);
  Prefetcher prefetcher(prefetches, places * blocks);
  for (int64_t place = 0; place < places; ++place) {
    const float* lhs = products.lhs.data + place * products.lhs.place_stride;
    const float* rhs = products.rhs.data + place * products.rhs.place_stride;
    float* out = products.sums.data + place * products.sums.place_stride;
    int64_t left = products.width;
    for (; left > kLanes; left -= kPanelWidth, rhs += products.rhs.panel_stride, out += products.sums.panel_stride) {
      multiply_panel<kTransposed, 2>(products, lhs, rhs, out, prefetcher);
    }
    if (left > 0) multiply_panel<kTransposed, 1>(products, lhs, rhs, out, prefetcher);
  }
}

WinogradProducts find_products() { return {kLanes, kPanelWidth, kMostRows, multiply<false>, multiply<true>}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_products);

WinogradProducts winograd_products() { return HWY_DYNAMIC_DISPATCH(find_products)(); }

}  // namespace kerata::backends::cpu::simd
#endif
