// Included once for each instruction set.
#if defined(KERATA_SIMD_SOFTMAX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERATA_SIMD_SOFTMAX_INL_H
#undef KERATA_SIMD_SOFTMAX_INL_H
#else
#define KERATA_SIMD_SOFTMAX_INL_H
#endif

#include <hwy/highway.h>

#include "backends/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {

// For an `x` that is NaN, or not much above zero. The relative error is 2e-7, and e^0 is 1 exactly.
HWY_INLINE Floats power_below_one(Floats x) {
  // Adding this leaves a power of two's exponent, with its bias, in the lowest bits.
  const Floats shifter = all(0x1.8p23F + 127);
  const Floats shifted = hn::MulAdd(x, all(std::numbers::log2e_v<float>), shifter);
  const Floats rest = hn::NegMulAdd(hn::Sub(shifted, shifter), all(std::numbers::ln2_v<float>), x);
  const Floats power_of_two = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kTag<std::uint32_t>, shifted)));
  const Floats series = polynomial(rest, 0.00829028338F, 0.0418980978F, 0.166676372F, 0.499991477F, 0.999999702F, 1.0F);
  return hn::IfThenZeroElse(hn::Lt(x, all(-87.5F)), hn::Mul(series, power_of_two));
}

// These take whole vectors at aligned addresses.

// May overlook a NaN, which then shows in the powers.
HWY_INLINE float largest_of(const float* row, std::int64_t count, float least) {
  Floats even = all(least), odd = even;
  std::int64_t i = 0;
  for (; i + kLanes < count; i += std::int64_t{2} * kLanes) {
    even = hn::Max(even, hn::Load(kFloats, row + i));
    odd = hn::Max(odd, hn::Load(kFloats, row + i + kLanes));
  }
  if (i < count) even = hn::Max(even, hn::Load(kFloats, row + i));
  return std::max(least, hn::ReduceMax(kFloats, hn::Max(even, odd)));
}

// Replaces each x by e^(x - peak), and returns their sum.
HWY_INLINE float to_powers(float* row, std::int64_t count, float peak) {
  Floats sum = all(0);
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const Floats power = power_below_one(hn::Sub(hn::Load(kFloats, row + i), all(peak)));
    hn::Store(power, kFloats, row + i);
    sum = hn::Add(sum, power);
  }
  return hn::ReduceSum(kFloats, sum);
}

// Sets the lanes of the last vector that are beyond `count`, which is not zero.
HWY_INLINE void fill_tail(float* row, std::int64_t count, float value) {
  const std::int64_t last = (count - 1) & -std::int64_t{kLanes};
  const Floats filled = hn::IfThenElse(hn::FirstN(kFloats, count - last), hn::Load(kFloats, row + last), all(value));
  hn::Store(filled, kFloats, row + last);
}

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
