#pragma once

#include "kerata/tensor.h"

/// Special functions. They keep a float type, and give float32 for any other.
namespace kerata {

Tensor erf(const Tensor& x);
/// `1 - erf(x)`, which stays accurate as it nears 0.
Tensor erfc(const Tensor& x);
Tensor erfinv(const Tensor& x);
/// The logarithm of the magnitude of the gamma function.
Tensor lgamma(const Tensor& x);
/// The regularized lower incomplete gamma function of the shape `x1`, up to `x2`.
Tensor gammainc(const Tensor& x1, const Tensor& x2);
/// The modified Bessel function of the first kind and order 0.
Tensor i0(const Tensor& x);

}  // namespace kerata
