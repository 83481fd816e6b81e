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

// The Taylor series near zero, and formula 7.1.26 of Abramowitz and Stegun beyond.
HWY_INLINE Floats error_function(Floats x) {
  constexpr float kTwoOverRootPi = 1.1283791671F;
  const Floats square = hn::Mul(x, x);
  const Floats series = polynomial(square, -1.0F / 1320, 1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1.0F);
  const Floats t = hn::Div(all(1), hn::MulAdd(hn::Abs(x), all(0.3275911F), all(1)));
  const Floats tail = polynomial(t, 1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F, 0.0F);
  return hn::IfThenElse(hn::Lt(square, all(0.25F)), hn::Mul(hn::Mul(x, all(kTwoOverRootPi)), series),
                        hn::CopySign(hn::NegMulAdd(tail, exponential(hn::Neg(square)), all(1)), x));
}

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
