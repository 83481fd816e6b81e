#include "backends/cpu/simd/reduce.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/reduce.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using graph::Reduction;
using std::int64_t;

template <class T, Reduction kReduction>
struct Folder {
  static constexpr T identity() {
    using Limits = std::numeric_limits<T>;
    if (kReduction == Reduction::Sum) return 0;
    if (kReduction == Reduction::Product) return 1;
    if constexpr (Limits::has_infinity) return kReduction == Reduction::Max ? -Limits::infinity() : Limits::infinity();
    return kReduction == Reduction::Max ? Limits::min() : Limits::max();
  }

  static HWY_INLINE Vector<T> combine(Vector<T> a, Vector<T> b) {
    if constexpr (kReduction == Reduction::Sum) return hn::Add(a, b);
    if constexpr (kReduction == Reduction::Product) return hn::Mul(a, b);
    return kReduction == Reduction::Max ? maximum(a, b) : minimum(a, b);
  }

  // Leaves the total in every lane.
  static HWY_INLINE Vector<T> across_lanes(Vector<T> v) {
    v = combine(v, hn::Reverse2(kTag<T>, v));
    v = combine(v, hn::Reverse4(kTag<T>, v));
    if constexpr (kLanes >= 8) v = combine(v, hn::Reverse8(kTag<T>, v));
    if constexpr (kLanes >= 16) v = combine(v, hn::Reverse(kTag<T>, v));
    return v;
  }

  // Rows of a few elements each take a lane, and go through it one column at a time.
  static void short_rows(const T* values, int64_t height, int64_t width, T* totals) {
    using Index = std::int32_t;
    const auto starts = hn::Mul(hn::Iota(kTag<Index>, 0), hn::Set(kTag<Index>, static_cast<Index>(width)));
    for (int64_t row = 0; row < height; row += kLanes, values += kLanes * width) {
      const auto places = hn::IfThenElseZero(hn::FirstN(kTag<Index>, height - row), starts);
      Vector<T> total = load_up_to(totals + row, height - row);
      for (int64_t i = 0; i < width; ++i) total = combine(total, hn::GatherIndex(kTag<T>, values + i, places));
      store_up_to(total, totals + row, height - row);
    }
  }

  static void rows(const void* matrix, int64_t height, int64_t width, void* totals) {
    if (width <= std::min(kLanes / 2, 4))
      return short_rows(static_cast<const T*>(matrix), height, width, static_cast<T*>(totals));
    const Vector<T> empty = hn::Set(kTag<T>, identity());
    for (int64_t row = 0; row < height; ++row) {
      const T* values = static_cast<const T*>(matrix) + row * width;
      Vector<T> even = empty, odd = empty;
      int64_t i = 0;
      for (; i + 2 * kLanes <= width; i += 2 * kLanes) {
        even = combine(even, hn::LoadU(kTag<T>, values + i));
        odd = combine(odd, hn::LoadU(kTag<T>, values + i + kLanes));
      }
      for (; i < width; i += kLanes) even = combine(even, hn::LoadNOr(empty, kTag<T>, values + i, width - i));
      T& total = static_cast<T*>(totals)[row];
      total = hn::GetLane(combine(hn::Set(kTag<T>, total), across_lanes(combine(even, odd))));
    }
  }

  // Only a single vector may have fewer `lanes` than all.
  template <int kVectors>
  static HWY_INLINE void fold_down(const T* values, int64_t height, int64_t stride, T* totals, int64_t lanes) {
    Vector<T> even[kVectors], odd[kVectors];
    const auto take = [&](Vector<T>* into) HWY_ATTR {
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) into[v] = combine(into[v], load_up_to(values + v * kLanes, lanes));
      values += stride;
    };
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      even[v] = load_up_to(totals + v * kLanes, lanes);
      odd[v] = hn::Set(kTag<T>, identity());
    }
    for (; height >= 2; height -= 2) {
      take(even);
      take(odd);
    }
    if (height > 0) take(odd);
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) store_up_to(combine(even[v], odd[v]), totals + v * kLanes, lanes);
  }

  static void some_columns(const void* matrix, int64_t height, int64_t width, void* totals, int64_t stride) {
    const T* values = static_cast<const T*>(matrix);
    T* total = static_cast<T*>(totals);
    int64_t i = 0;
    for (; i + 4 * kLanes <= width; i += 4 * kLanes) fold_down<4>(values + i, height, stride, total + i, kLanes);
    for (; i < width; i += kLanes) fold_down<1>(values + i, height, stride, total + i, width - i);
  }

  static void columns(const void* matrix, int64_t height, int64_t width, void* totals) {
    some_columns(matrix, height, width, totals, width);
  }

  static Fold fold() { return {rows, columns, some_columns, std::bit_cast<std::uint32_t>(identity())}; }
};

template <class T>
Fold fold_of(Reduction reduction) {
  switch (reduction) {
    case Reduction::Max: return Folder<T, Reduction::Max>::fold();
    case Reduction::Min: return Folder<T, Reduction::Min>::fold();
    case Reduction::Product: return Folder<T, Reduction::Product>::fold();
    case Reduction::Sum: break;
  }
  return Folder<T, Reduction::Sum>::fold();
}

Fold find_fold(Reduction reduction, DType dtype) {
  if (dtype == DType::Float32) return fold_of<float>(reduction);
  return dtype == DType::Int32 ? fold_of<std::int32_t>(reduction) : fold_of<std::uint32_t>(reduction);
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_fold);

Fold fold(graph::Reduction reduction, DType dtype) { return HWY_DYNAMIC_DISPATCH(find_fold)(reduction, dtype); }

}  // namespace kerata::backends::cpu::simd
#endif
