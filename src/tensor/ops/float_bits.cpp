// The functions that depend on how a float is laid out.

#include "core/format.h"
#include "core/limits.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"

namespace kerata {
namespace {

// For an int32 from -126 to 127.
Tensor two_to_the(const Tensor& exponent) { return tensor::bitcast((exponent + 127) << 23, DType::Float32); }

}  // namespace

Tensor signbit(const Tensor& x) {
  KERATA_OPERATION("numpy.Signbit", signbit, x);
  return (is_float(x.dtype()) ? tensor::bitcast(tensor::widen(x), DType::Int32) : x) < 0;
}

Tensor copysign(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Copysign", copysign, x1, x2);
  return tensor::in_float32(x1, x2, [](const Tensor& a, const Tensor& b) {
    const Tensor magnitude = abs(a);
    return where(signbit(b), -magnitude, magnitude);
  });
}

Tensor ldexp(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Ldexp", ldexp, x1, x2);
  if (!is_integer(x2.dtype())) reject("the exponent of ldexp must be an integer, not {}", x2.dtype());
  return tensor::in_float32(x1, [&](const Tensor& x) {
    constexpr int kAcrossAllFloats = 300;  // No float is that power of 2, but its cube root is one.
    const Tensor exponent = clip(cast(x2, DType::Float32), -kAcrossAllFloats, kAcrossAllFloats);
    const Tensor third = cast(exponent / 3, DType::Int32), factor = two_to_the(third);
    return x * factor * factor * two_to_the(cast(exponent, DType::Int32) - 2 * third);
  });
}

// On the bits alone, since devices take subnormal numbers for 0.
Tensor nextafter(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Nextafter", nextafter, x1, x2);
  const DType dtype = tensor::float_dtype(tensor::promote(x1.dtype(), x2.dtype())), word = tensor::bits_dtype(dtype);
  const std::uint32_t sign_bit = 1U << (8 * size_of(dtype) - 1);
  const Tensor from = cast(x1, dtype), to = cast(x2, dtype);
  const Tensor bits = tensor::bitcast(from, word), goal = tensor::bitcast(to, word);
  const Tensor magnitude = bits & (sign_bit - 1), goal_magnitude = goal & (sign_bit - 1);
  const Tensor leaves_zero = ((bits ^ goal) < sign_bit) & (goal_magnitude > magnitude);
  const Tensor next = select({(bits == goal) | ((magnitude | goal_magnitude) == 0), magnitude == 0, leaves_zero},
                             {goal, (goal & sign_bit) | 1, bits + 1}, bits - 1);
  return where(isnan(from) | isnan(to), std::numeric_limits<double>::quiet_NaN(), tensor::bitcast(next, dtype));
}

Tensor nan_to_num(const Tensor& x, double nan, std::optional<double> posinf, std::optional<double> neginf) {
  KERATA_OPERATION("numpy.NanToNum", nan_to_num, x, nan, posinf, neginf);
  if (!is_float(x.dtype())) return copy(x);
  const DTypeLimits limits = limits_of(x.dtype());
  const Tensor y = where(isnan(x), nan, x);
  return select({isposinf(y), isneginf(y)}, {posinf.value_or(limits.max), neginf.value_or(limits.lowest)}, y);
}

}  // namespace kerata
