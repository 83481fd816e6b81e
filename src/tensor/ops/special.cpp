// The polynomials here are least-squares fits at Chebyshev points, with a relative error below 1e-7.

#include <numbers>

#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/formulas.h"

namespace kerata {
namespace {

constexpr double kSlopeOfErf = 2 * std::numbers::inv_sqrtpi;

// The polynomial is exp(z * z) * erfc(z) * (z + 2), in (z - 2) / (z + 2), as far as erfc is not 0.
Tensor plain_erfc(const Tensor& x) {
  const Tensor t = 1 / (abs(x) + 2);
  const Tensor tail =
      exp(-square(x)) * t *
      tensor::polynomial(1 - 4 * t, {-0.000469790393, -0.000766090699, 0.00298351981, 0.00644661719, -0.0214838535,
                                     -0.0364373997, 0.279469579, -0.68716085, 1.02158272});
  return where(x < 0, 2 - tail, tail);
}

// erfinv(x) / x, in the two variables of Giles's "Approximating the erfinv function".
Tensor plain_erfinv(const Tensor& x) {
  const Tensor w = -log((1 - x) * (1 + x));
  const Tensor middle =
      tensor::polynomial(w - 2.5, {2.79895556e-08, 3.43073424e-07, -3.52223651e-06, -4.38963434e-06, 0.000218577377,
                                   -0.0012537298, -0.00417767884, 0.246640742, 1.50140941});
  const Tensor tail =
      tensor::polynomial(sqrt(w) - 3, {-0.0001996559, 0.000100744794, 0.00134857127, -0.00367324683, 0.00573984813,
                                       -0.00762250042, 0.00943882205, 1.00167406, 2.83297682});
  return x * select({w < 5, isinf(w)}, {middle, w}, tail);
}

// The power series near 0, and the asymptotic one beyond. All their terms are positive.
Tensor plain_i0(const Tensor& x) {
  constexpr int kSeam = 10, kNearTerms = 18, kFarTerms = 8;
  const Tensor is_near = abs(x) < kSeam, far = where(is_near, kSeam, abs(x));
  const Tensor quarter_square = 0.25 * square(where(is_near, x, 0)), inverse = 0.125 / far;
  Tensor series = 1, asymptotic = 1;
  for (int k = kNearTerms; k > 0; --k) series = 1 + series * quarter_square * (1.0 / (k * k));
  for (int k = kFarTerms; k > 0; --k) asymptotic = 1 + asymptotic * inverse * ((2.0 * k - 1) * (2 * k - 1) / k);
  return where(is_near, series, exp(far) * (asymptotic * rsqrt(2 * std::numbers::pi * far)));
}

}  // namespace

Tensor erf(const Tensor& x) {
  KERATA_OPERATION("math.Erf", erf, x);
  return tensor::apply_unary(graph::Op::Erf, x, tensor::float_dtype(x.dtype()));
}

Tensor erfc(const Tensor& x) {
  KERATA_OPERATION("math.Erfc", erfc, x);
  return tensor::with_slope("erfc", x, plain_erfc,
                            [](const Tensor& at, const Tensor&) { return -kSlopeOfErf * exp(-square(at)); });
}

Tensor erfinv(const Tensor& x) {
  KERATA_OPERATION("math.Erfinv", erfinv, x);
  return tensor::with_slope("erfinv", x, plain_erfinv,
                            [](const Tensor&, const Tensor& y) { return exp(square(y)) / kSlopeOfErf; });
}

Tensor i0(const Tensor& x) {
  KERATA_OPERATION("numpy.I0", i0, x);
  return tensor::in_float32(x, plain_i0);
}

}  // namespace kerata
