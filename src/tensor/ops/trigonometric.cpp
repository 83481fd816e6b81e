// Circular and hyperbolic functions, and those of complex numbers on the real axis.

#include <numbers>

#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/formulas.h"

namespace kerata {
namespace {

// From here on, x * x + 1 rounds to x * x.
constexpr double kDwarfsOne = 1 << 13;

// Exact near 1, as `1 - x * x` is not.
Tensor one_minus_square(const Tensor& x) { return (1 - x) * (1 + x); }

// Finite a little further than `exp(x)` is.
Tensor half_of_exp(const Tensor& x) {
  const Tensor root = exp(0.5 * x);
  return 0.5 * root * root;
}

Tensor plain_cosh(const Tensor& x) { return half_of_exp(x) + half_of_exp(-x); }

Tensor plain_sinh(const Tensor& x) {
  return where(abs(x) < 1, 0.5 * (expm1(x) - expm1(-x)), half_of_exp(x) - half_of_exp(-x));
}

Tensor plain_arcsinh(const Tensor& x) {
  const Tensor a = abs(x), squared = square(x);
  const Tensor near = log1p(a + squared / (1 + sqrt(1 + squared)));
  return copysign(where(a < kDwarfsOne, near, log(a) + std::numbers::ln2), x);
}

Tensor plain_arccosh(const Tensor& x) {
  return where(x < kDwarfsOne, log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)), log(x) + std::numbers::ln2);
}

// The quotient's gradient loses its digits near 0, where a Taylor series takes over.
Tensor plain_sinc(const Tensor& x) {
  const Tensor turn = std::numbers::pi * x, is_near = abs(turn) < 1;
  const Tensor near = where(is_near, turn, 0), far = where(is_near, 1, turn);
  const Tensor series =
      tensor::polynomial(square(near), {-1 / 39916800.0, 1 / 362880.0, -1 / 5040.0, 1 / 120.0, -1 / 6.0, 1});
  return where(is_near, series, sin(far) / far);
}

}  // namespace

Tensor sin(const Tensor& x) {
  KERATA_OPERATION("numpy.Sin", sin, x);
  return tensor::apply_unary(graph::Op::Sin, x, tensor::float_dtype(x.dtype()));
}

Tensor cos(const Tensor& x) {
  KERATA_OPERATION("numpy.Cos", cos, x);
  return tensor::apply_unary(graph::Op::Cos, x, tensor::float_dtype(x.dtype()));
}

Tensor tan(const Tensor& x) {
  KERATA_OPERATION("numpy.Tan", tan, x);
  return tensor::in_float32(x, [](const Tensor& wide) { return sin(wide) / cos(wide); });
}

Tensor arcsin(const Tensor& x) {
  KERATA_OPERATION("numpy.Arcsin", arcsin, x);
  return tensor::with_slope(
      "arcsin", x, [](const Tensor& at) { return arctan2(at, sqrt(one_minus_square(at))); },
      [](const Tensor& at, const Tensor&) { return rsqrt(one_minus_square(at)); });
}

Tensor arccos(const Tensor& x) {
  KERATA_OPERATION("numpy.Arccos", arccos, x);
  return tensor::with_slope(
      "arccos", x, [](const Tensor& at) { return arctan2(sqrt(one_minus_square(at)), at); },
      [](const Tensor& at, const Tensor&) { return -rsqrt(one_minus_square(at)); });
}

Tensor arctan(const Tensor& x) {
  KERATA_OPERATION("numpy.Arctan", arctan, x);
  return tensor::in_float32(x, [](const Tensor& wide) { return arctan2(wide, 1); });
}

Tensor arctan2(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Arctan2", arctan2, x1, x2);
  return tensor::apply_binary(graph::Op::Atan2, x1, x2, tensor::float_dtype(tensor::promote(x1.dtype(), x2.dtype())));
}

Tensor sinc(const Tensor& x) {
  KERATA_OPERATION("numpy.Sinc", sinc, x);
  return tensor::in_float32(x, plain_sinc);
}

Tensor deg2rad(const Tensor& x) {
  KERATA_OPERATION("numpy.Deg2rad", deg2rad, x);
  return tensor::in_float32(x, [](const Tensor& wide) { return wide * (std::numbers::pi / 180); });
}

Tensor rad2deg(const Tensor& x) {
  KERATA_OPERATION("numpy.Rad2deg", rad2deg, x);
  return tensor::in_float32(x, [](const Tensor& wide) { return wide * (180 / std::numbers::pi); });
}

Tensor sinh(const Tensor& x) {
  KERATA_OPERATION("numpy.Sinh", sinh, x);
  return tensor::with_slope("sinh", x, plain_sinh, [](const Tensor& at, const Tensor&) { return plain_cosh(at); });
}

Tensor cosh(const Tensor& x) {
  KERATA_OPERATION("numpy.Cosh", cosh, x);
  return tensor::with_slope("cosh", x, plain_cosh, [](const Tensor& at, const Tensor&) { return plain_sinh(at); });
}

Tensor tanh(const Tensor& x) {
  KERATA_OPERATION("numpy.Tanh", tanh, x);
  return tensor::apply_unary(graph::Op::Tanh, x, tensor::float_dtype(x.dtype()));
}

Tensor arcsinh(const Tensor& x) {
  KERATA_OPERATION("numpy.Arcsinh", arcsinh, x);
  return tensor::with_slope("arcsinh", x, plain_arcsinh,
                            [](const Tensor& at, const Tensor&) { return 1 / hypot(at, 1); });
}

Tensor arccosh(const Tensor& x) {
  KERATA_OPERATION("numpy.Arccosh", arccosh, x);
  return tensor::with_slope("arccosh", x, plain_arccosh,
                            [](const Tensor& at, const Tensor&) { return rsqrt(at - 1) * rsqrt(at + 1); });
}

Tensor arctanh(const Tensor& x) {
  KERATA_OPERATION("numpy.Arctanh", arctanh, x);
  return tensor::in_float32(x, [](const Tensor& wide) { return 0.5 * (log1p(wide) - log1p(-wide)); });
}

Tensor angle(const Tensor& x) {
  KERATA_OPERATION("numpy.Angle", angle, x);
  return tensor::in_float32(x, [](const Tensor& wide) { return arctan2(0, wide); });
}

Tensor real(const Tensor& x) {
  KERATA_OPERATION("numpy.Real", real, x);
  return copy(x);
}

Tensor conj(const Tensor& x) {
  KERATA_OPERATION("numpy.Conj", conj, x);
  return copy(x);
}

Tensor conjugate(const Tensor& x) {
  KERATA_OPERATION("numpy.Conjugate", conjugate, x);
  return copy(x);
}

Tensor imag(const Tensor& x) {
  KERATA_OPERATION("numpy.Imag", imag, x);
  return zeros_like(x);
}

Tensor isreal(const Tensor& x) {
  KERATA_OPERATION("numpy.Isreal", isreal, x);
  return ones_like(x, DType::Bool);
}

}  // namespace kerata
