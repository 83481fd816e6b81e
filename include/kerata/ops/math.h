#pragma once

#include "kerata/tensor.h"

/// The elementary functions. They keep a float type, and give float32 for any other.
namespace kerata {

Tensor exp(const Tensor& x);
Tensor exp2(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log2(const Tensor& x);
Tensor log10(const Tensor& x);
Tensor log1p(const Tensor& x);
/// `log(exp(x1) + exp(x2))`, without the overflow.
Tensor logaddexp(const Tensor& x1, const Tensor& x2);
/// The same to the base 2.
Tensor logaddexp2(const Tensor& x1, const Tensor& x2);

Tensor sqrt(const Tensor& x);
/// `1 / sqrt(x)`.
Tensor rsqrt(const Tensor& x);
Tensor cbrt(const Tensor& x);
/// `sqrt(x1 * x1 + x2 * x2)`, without the overflow.
Tensor hypot(const Tensor& x1, const Tensor& x2);

Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor arcsin(const Tensor& x);
Tensor arccos(const Tensor& x);
Tensor arctan(const Tensor& x);
/// The angle of the point whose y is `x1` and whose x is `x2`, from -pi to pi.
Tensor arctan2(const Tensor& x1, const Tensor& x2);
/// `sin(pi * x) / (pi * x)`, and 1 at 0.
Tensor sinc(const Tensor& x);
Tensor deg2rad(const Tensor& x);
Tensor rad2deg(const Tensor& x);

Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor arcsinh(const Tensor& x);
Tensor arccosh(const Tensor& x);
Tensor arctanh(const Tensor& x);

/// No type is complex, so this is pi for a negative number and 0 for any other.
Tensor angle(const Tensor& x);
/// `x` itself.
Tensor real(const Tensor& x);
Tensor conj(const Tensor& x);
Tensor conjugate(const Tensor& x);
/// Zeros of the type of `x`.
Tensor imag(const Tensor& x);
/// True for each element.
Tensor isreal(const Tensor& x);

}  // namespace kerata
