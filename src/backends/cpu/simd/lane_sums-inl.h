// Included once for each instruction set.
#if defined(KERATA_SIMD_LANE_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERATA_SIMD_LANE_SUMS_INL_H
#undef KERATA_SIMD_LANE_SUMS_INL_H
#else
#define KERATA_SIMD_LANE_SUMS_INL_H
#endif

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {

template <class D>
HWY_INLINE auto add_halves_down_to_four(D, hn::Vec<D> vector) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return vector;
  } else {
    const hn::Half<D> half;
    return add_halves_down_to_four(half, hn::Add(hn::LowerHalf(half, vector), hn::UpperHalf(half, vector)));
  }
}

HWY_INLINE Floats add_interleaved(Floats a, Floats b) {
  return hn::Add(hn::InterleaveLower(kFloats, a, b), hn::InterleaveUpper(kFloats, a, b));
}

// The sum of the lanes of each, as a vector of four.
HWY_INLINE auto lane_sums(Floats a, Floats b, Floats c, Floats d) {
  return add_halves_down_to_four(kFloats, add_interleaved(add_interleaved(a, c), add_interleaved(b, d)));
}

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
