// Powers, roots and logarithms.

#include <numbers>

#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/formulas.h"

namespace kerata {
namespace {

// In units of `1 / scale`. `maximum` in place of the last `where` would get the gradient at a tie wrong.
Tensor log_of_added_powers(const Tensor& a, const Tensor& b, double scale) {
  const Tensor gap = where((a == b) & isinf(a), 0, a - b);
  return where(gap >= 0, a, b) + log1p(exp(-scale * abs(gap))) / scale;
}

// No float is a third, so a step of Newton's method follows.
Tensor cube_root(const Tensor& x) {
  const Tensor guess = copysign(power(abs(x), 1.0 / 3), x);
  return where((x == 0) | isinf(x), x, guess + (x / square(guess) - guess) / 3);
}

}  // namespace

Tensor exp(const Tensor& x) {
  KERATA_OPERATION("numpy.Exp", exp, x);
  return tensor::apply_unary(graph::Op::Exp, x, tensor::float_dtype(x.dtype()));
}

Tensor exp2(const Tensor& x) {
  KERATA_OPERATION("numpy.Exp2", exp2, x);
  return power(2.0, x);
}

Tensor expm1(const Tensor& x) {
  KERATA_OPERATION("numpy.Expm1", expm1, x);
  return tensor::apply_unary(graph::Op::Expm1, x, tensor::float_dtype(x.dtype()));
}

Tensor log(const Tensor& x) {
  KERATA_OPERATION("numpy.Log", log, x);
  return tensor::apply_unary(graph::Op::Log, x, tensor::float_dtype(x.dtype()));
}

Tensor log2(const Tensor& x) {
  KERATA_OPERATION("numpy.Log2", log2, x);
  return tensor::in_float32(x, [](const Tensor& wide) { return log(wide) / std::numbers::ln2; });
}

Tensor log10(const Tensor& x) {
  KERATA_OPERATION("numpy.Log10", log10, x);
  return tensor::in_float32(x, [](const Tensor& wide) { return log(wide) * std::numbers::log10e; });
}

Tensor log1p(const Tensor& x) {
  KERATA_OPERATION("numpy.Log1p", log1p, x);
  return tensor::apply_unary(graph::Op::Log1p, x, tensor::float_dtype(x.dtype()));
}

Tensor logaddexp(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Logaddexp", logaddexp, x1, x2);
  return tensor::in_float32(x1, x2, [](const Tensor& a, const Tensor& b) { return log_of_added_powers(a, b, 1); });
}

Tensor logaddexp2(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Logaddexp2", logaddexp2, x1, x2);
  return tensor::in_float32(
      x1, x2, [](const Tensor& a, const Tensor& b) { return log_of_added_powers(a, b, std::numbers::ln2); });
}

Tensor sqrt(const Tensor& x) {
  KERATA_OPERATION("numpy.Sqrt", sqrt, x);
  return tensor::apply_unary(graph::Op::Sqrt, x, tensor::float_dtype(x.dtype()));
}

Tensor rsqrt(const Tensor& x) {
  KERATA_OPERATION("math.Rsqrt", rsqrt, x);
  return tensor::apply_unary(graph::Op::Rsqrt, x, tensor::float_dtype(x.dtype()));
}

Tensor cbrt(const Tensor& x) {
  KERATA_OPERATION("numpy.Cbrt", cbrt, x);
  return tensor::with_slope("cbrt", x, cube_root, [](const Tensor&, const Tensor& y) { return 1 / (3 * square(y)); });
}

Tensor hypot(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Hypot", hypot, x1, x2);
  return tensor::in_float32(x1, x2, [](const Tensor& a, const Tensor& b) {
    const Tensor longer = maximum(abs(a), abs(b)), shorter = minimum(abs(a), abs(b));
    const Tensor length = longer * sqrt(1 + square(divide_no_nan(shorter, longer)));
    return where(isinf(a) | isinf(b), tensor::highest(DType::Float32), length);
  });
}

}  // namespace kerata
