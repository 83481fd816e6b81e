// Included once for each instruction set.
#if defined(KERATA_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERATA_SIMD_MATH_INL_H
#undef KERATA_SIMD_MATH_INL_H
#else
#define KERATA_SIMD_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <limits>
#include <numbers>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {

// Highway's functions hold within a range. These extend them to every float.

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kExpOverflows = 89;

HWY_INLINE Floats nan_where_nan(Floats x, Floats result) { return nan_where_either_nan(x, x, result); }

HWY_INLINE Floats exponential(Floats x) { return nan_where_nan(x, hn::Exp(kFloats, hn::Min(x, all(kExpOverflows)))); }

HWY_INLINE Floats exponential_minus_one(Floats x) {
  return nan_where_nan(x, hn::Expm1(kFloats, hn::Min(x, all(kExpOverflows))));
}

// `result` is the logarithm of `x` wherever that is finite.
HWY_INLINE Floats with_logarithm_limits(Floats x, Floats result) {
  const Floats below = hn::IfThenElse(hn::Eq(x, all(0)), all(-kInfinity), hn::NaN(kFloats));
  return hn::IfThenElse(hn::Gt(x, all(0)), hn::IfThenElse(hn::IsInf(x), x, result), below);
}

HWY_INLINE Floats logarithm(Floats x) { return with_logarithm_limits(x, hn::Log(kFloats, x)); }

HWY_INLINE Floats logarithm_of_one_plus(Floats x) {
  return with_logarithm_limits(hn::Add(x, all(1)), hn::Log1p(kFloats, x));
}

// Zeros and NaN stay as they are.
HWY_INLINE Floats signum(Floats x) {
  return hn::IfThenElse(hn::Gt(hn::Abs(x), all(0)), hn::CopySignToAbs(all(1), x), x);
}

HWY_INLINE Vector<std::int32_t> signum(Vector<std::int32_t> x) {
  return hn::Clamp(x, hn::Set(kTag<std::int32_t>, -1), hn::Set(kTag<std::int32_t>, 1));
}

// Highway takes an x of -0 for 0.
HWY_INLINE Floats angle_of(Floats y, Floats x) {
  const Floats right = hn::Atan2(kFloats, y, hn::Abs(x));
  return hn::IfNegativeThenElse(x, hn::Sub(hn::CopySignToAbs(all(std::numbers::pi_v<float>), y), right), right);
}

// The highest power's coefficient comes first.
template <class... Coefficients>
HWY_INLINE Floats polynomial(Floats x, float first, Coefficients... rest) {
  Floats sum = all(first);
  ((sum = hn::MulAdd(sum, x, all(rest))), ...);
  return sum;
}

// A ratio of polynomials, fitted for the least relative error up to where tanh rounds to 1. That error is 3e-7.
HWY_INLINE Floats hyperbolic_tangent(Floats x) {
  const Floats near = hn::Clamp(x, all(-9), all(9)), square = hn::Mul(near, near);
  const Floats above = polynomial(square, 1.34198279e-08F, 2.06612676e-05F, 0.00349899638F, 0.133839801F, 1.0F);
  const Floats below = polynomial(square, 7.80473215e-07F, 0.000329103874F, 0.0258902069F, 0.46717301F, 1.0F);
  return nan_where_nan(x, hn::Clamp(hn::Div(hn::Mul(near, above), below), all(-1), all(1)));
}

// 1 - 2^(|x| p(|x|)), with polynomials fitted for the least relative error, which is 2e-7. The power of 2 is split into
// a whole one and what a fraction adds to it, so nothing cancels near zero.
HWY_INLINE Floats error_function(Floats x) {
  constexpr float kRoundsToOne = 4, kRounder = 0x1.8p23F + 127;  // A sum with it ends in the bits of an exponent.
  const Floats size = hn::IfThenElse(hn::Gt(hn::Abs(x), all(kRoundsToOne)), all(kRoundsToOne), hn::Abs(x));
  const Floats slope = polynomial(size, 8.638297e-06F, -0.000127904321F, 0.000768408936F, -0.00215526181F,
                                  2.3388211e-06F, 0.0277411807F, -0.148301437F, -0.918445647F, -1.62790704F);
  const Floats rounded = hn::MulAdd(slope, size, all(kRounder));
  const Floats fraction = hn::MulAdd(slope, size, hn::Sub(all(kRounder), rounded));
  const Floats power = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kTag<std::uint32_t>, rounded)));
  const Floats growth =
      polynomial(fraction, 0.000154697394F, 0.00133908773F, 0.00961803086F, 0.0555035695F, 0.240226507F, 0.693147182F);
  return hn::CopySignToAbs(hn::NegMulAdd(hn::Mul(power, fraction), growth, hn::Sub(all(1), power)), x);
}

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
