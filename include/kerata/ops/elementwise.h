#pragma once

#include <optional>

#include "kerata/tensor.h"

/// Arithmetic, element by element. Integers wrap around. A function that gives floats keeps a float type, and gives
/// float32 for any other.
namespace kerata {

/// Of two bools, whether either is true.
Tensor add(const Tensor& x1, const Tensor& x2);
/// Not of two bools.
Tensor subtract(const Tensor& x1, const Tensor& x2);
Tensor multiply(const Tensor& x1, const Tensor& x2);
/// These give floats.
Tensor divide(const Tensor& x1, const Tensor& x2);
Tensor true_divide(const Tensor& x1, const Tensor& x2);
Tensor reciprocal(const Tensor& x);
/// `x1 / x2`, and 0 where `x2` is 0.
Tensor divide_no_nan(const Tensor& x1, const Tensor& x2);
Tensor floor_divide(const Tensor& x1, const Tensor& x2);
/// Has the sign of `x2`, as in Python. The remainder of an integer by 0 is 0.
Tensor mod(const Tensor& x1, const Tensor& x2);
/// Has the sign of `x1`, as in C++.
Tensor fmod(const Tensor& x1, const Tensor& x2);
/// Of two integers, an integer, and a negative exponent is an error.
Tensor power(const Tensor& x1, const Tensor& x2);
/// Gives floats.
Tensor float_power(const Tensor& x1, const Tensor& x2);
Tensor square(const Tensor& x);
/// Of integers.
Tensor gcd(const Tensor& x1, const Tensor& x2);
Tensor lcm(const Tensor& x1, const Tensor& x2);

/// Not of bools.
Tensor negative(const Tensor& x);
Tensor abs(const Tensor& x);
Tensor absolute(const Tensor& x);
/// Gives floats.
Tensor fabs(const Tensor& x);
Tensor sign(const Tensor& x);
/// Also true for -0.
Tensor signbit(const Tensor& x);
/// `x1` with the sign of `x2`, as floats.
Tensor copysign(const Tensor& x1, const Tensor& x2);
/// 0 where `x1` is negative, 1 where it is positive, and `x2` where it is 0, as floats.
Tensor heaviside(const Tensor& x1, const Tensor& x2);

/// NaN where either is. Two that are equal share the gradient.
Tensor maximum(const Tensor& x1, const Tensor& x2);
Tensor minimum(const Tensor& x1, const Tensor& x2);
/// NaN only where both are.
Tensor fmax(const Tensor& x1, const Tensor& x2);
Tensor fmin(const Tensor& x1, const Tensor& x2);
/// A bound that is undefined does not apply.
Tensor clip(const Tensor& x, const Tensor& x_min, const Tensor& x_max);

/// These give floats.
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
/// Towards zero. It keeps the type.
Tensor trunc(const Tensor& x);
/// To the nearest multiple of 10^-decimals, and a tie to the even one. It keeps the type.
Tensor round(const Tensor& x, int decimals = 0);

/// `x1` times 2 to the power of the integer `x2`, as floats.
Tensor ldexp(const Tensor& x1, const Tensor& x2);
/// The float that follows `x1` in the direction of `x2`.
Tensor nextafter(const Tensor& x1, const Tensor& x2);
/// Replaces what is not finite. By default an infinity becomes the type's largest or lowest number.
Tensor nan_to_num(const Tensor& x, double nan = 0, std::optional<double> posinf = {},
                  std::optional<double> neginf = {});

inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator+(const Tensor& a, const Tensor& b) { return add(a, b); }
inline Tensor operator-(const Tensor& a, const Tensor& b) { return subtract(a, b); }
inline Tensor operator*(const Tensor& a, const Tensor& b) { return multiply(a, b); }
inline Tensor operator/(const Tensor& a, const Tensor& b) { return divide(a, b); }
inline Tensor operator%(const Tensor& a, const Tensor& b) { return mod(a, b); }

/// `a += b` is `a = a + b`: copies of `a` keep their values.
inline Tensor& operator+=(Tensor& a, const Tensor& b) { return a = a + b; }
inline Tensor& operator-=(Tensor& a, const Tensor& b) { return a = a - b; }
inline Tensor& operator*=(Tensor& a, const Tensor& b) { return a = a * b; }
inline Tensor& operator/=(Tensor& a, const Tensor& b) { return a = a / b; }
inline Tensor& operator%=(Tensor& a, const Tensor& b) { return a = a % b; }

}  // namespace kerata
