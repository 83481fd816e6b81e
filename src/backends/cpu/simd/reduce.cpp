#include "backends/cpu/simd/reduce.h"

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

  static void rows(const void* matrix, int64_t height, int64_t width, void* totals) {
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

  static void columns(const void* matrix, int64_t height, int64_t width, void* totals) {
    for (int64_t i = 0; i < width; i += kLanes) {
      const T* values = static_cast<const T*>(matrix) + i;
      T* total = static_cast<T*>(totals) + i;
      Vector<T> even = load_up_to(total, width - i), odd = hn::Set(kTag<T>, identity());
      int64_t row = 0;
      for (; row + 2 <= height; row += 2) {
        even = combine(even, load_up_to(values + row * width, width - i));
        odd = combine(odd, load_up_to(values + (row + 1) * width, width - i));
      }
      if (row < height) odd = combine(odd, load_up_to(values + row * width, width - i));
      store_up_to(combine(even, odd), total, width - i);
    }
  }

  static Fold fold() { return {rows, columns, std::bit_cast<std::uint32_t>(identity())}; }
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
