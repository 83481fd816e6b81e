#include <algorithm>

#include "backends/cpu/simd/targets.h"
#include "backends/cpu/simd/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd_products.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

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

  HWY_INLINE void add(const float* column, int64_t stride, const float* row) {
    Floats right[kVectors];
    HWY_UNROLL(2)
    for (int v = 0; v < kVectors; ++v) right[v] = hn::LoadU(kFloats, row + v * kLanes);
    HWY_UNROLL(16)
    for (int r = 0; r < kRows; ++r) {
      const Floats left = all(column[r * stride]);
      HWY_UNROLL(2)
      for (int v = 0; v < kVectors; ++v) sums_[r * kVectors + v] = hn::MulAdd(left, right[v], sums_[r * kVectors + v]);
    }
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
  Sums<kRows, kVectors> sums;
  // Unrolled, these loops gain nothing, and GCC spills their sums.
  const float* const end = rhs + products.depth * kPanelWidth;
  if constexpr (kTransposed) {
    do {
      sums.add(lhs, 1, rhs);
      lhs += kPanelWidth;
    } while ((rhs += kPanelWidth) != end);
  } else {
    do {
      const float* const end_of_panel = rhs + std::min(end - rhs, kPanelWidth * kPanelWidth);
      const float* column = lhs;
      do {
        sums.add(column++, kPanelWidth, rhs);
      } while ((rhs += kPanelWidth) != end_of_panel);
      lhs += products.lhs.panel_stride;
    } while (rhs != end);
  }
  sums.store(out, products.accumulate);
}

template <bool kTransposed, int kVectors>
HWY_INLINE void multiply_panel(const MatrixProducts& products, const float* lhs, const float* rhs, float* out) {
  constexpr int64_t kRowStride = kTransposed ? 1 : kPanelWidth;
  const int64_t rows_of_panel = kTransposed ? kPanelWidth : products.height;
  for (int64_t first = 0; first < products.height; first += rows_of_panel, lhs += products.lhs.panel_stride) {
    const int64_t rows = kSizes.padded_rows(std::min(rows_of_panel, products.height - first));
    int64_t row = 0;
    for (; rows - row >= kMostRows && rows - row != 2 * kFewestRows; row += kMostRows) {
      multiply_block<kTransposed, kMostRows, kVectors>(products, lhs + row * kRowStride, rhs,
                                                       out + (first + row) * kPanelWidth);
    }
    for (; row < rows; row += kFewestRows) {
      multiply_block<kTransposed, kFewestRows, kVectors>(products, lhs + row * kRowStride, rhs,
                                                         out + (first + row) * kPanelWidth);
    }
  }
}

template <bool kTransposed>
void multiply(const MatrixProducts& products, int64_t place) {
  const float* lhs = products.lhs.data + place * products.lhs.place_stride;
  const float* rhs = products.rhs.data + place * products.rhs.place_stride;
  float* out = products.sums.data + place * products.sums.place_stride;
  int64_t left = products.width;
  for (; left > kLanes; left -= kPanelWidth, rhs += products.rhs.panel_stride, out += products.sums.panel_stride) {
    multiply_panel<kTransposed, 2>(products, lhs, rhs, out);
  }
  if (left > 0) multiply_panel<kTransposed, 1>(products, lhs, rhs, out);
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
