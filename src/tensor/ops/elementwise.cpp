#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/tensor_data.h"

namespace kerata {
namespace {

Tensor apply_promoted(graph::Op op, const Tensor& x1, const Tensor& x2) {
  return tensor::apply_binary(op, x1, x2, tensor::result_type(x1, x2));
}

bool can_be_negative(DType dtype) { return is_float(dtype) || kind_of(dtype) == DTypeKind::Signed; }

Tensor power_by_squaring(Tensor factor, std::uint32_t exponent) {
  Tensor product = ones_like(factor);
  for (; exponent != 0; exponent /= 2, factor *= factor) {
    if (exponent % 2 == 1) product *= factor;
  }
  return product;
}

// As in JAX, six bits of the exponent count: any base but -1, 0 and 1 overflows before that.
Tensor integer_power(const Tensor& base, const Tensor& exponent) {
  Tensor product = cast((base != 0) | (exponent == 0), base.dtype()), factor = base;
  for (int bit = 1; bit < 64; bit *= 2, factor *= factor) product = where(exponent & bit, product * factor, product);
  return product;
}

}  // namespace

Tensor add(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Add", add, x1, x2);
  return apply_promoted(graph::Op::Add, x1, x2);
}

Tensor subtract(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Subtract", subtract, x1, x2);
  const DType dtype = tensor::result_type(x1, x2);
  if (dtype == DType::Bool) reject("bools cannot be subtracted; cast one to a number, or use logical_xor");
  return tensor::apply_binary(graph::Op::Subtract, x1, x2, dtype);
}

Tensor multiply(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Multiply", multiply, x1, x2);
  return apply_promoted(graph::Op::Multiply, x1, x2);
}

Tensor divide(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Divide", divide, x1, x2);
  return tensor::apply_binary(graph::Op::Divide, x1, x2, tensor::float_dtype(tensor::result_type(x1, x2)));
}

Tensor true_divide(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.TrueDivide", true_divide, x1, x2);
  return divide(x1, x2);
}

Tensor reciprocal(const Tensor& x) {
  KERATA_OPERATION("numpy.Reciprocal", reciprocal, x);
  return 1 / x;
}

Tensor divide_no_nan(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.DivideNoNan", divide_no_nan, x1, x2);
  return tensor::in_float32(x1, x2, [](const Tensor& a, const Tensor& b) {
    const Tensor is_zero = b == 0;
    return where(is_zero, 0, a / where(is_zero, 1, b));  // The inner `where` keeps the gradient finite too.
  });
}

Tensor power(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Power", power, x1, x2);
  const DType dtype = tensor::number_dtype(tensor::result_type(x1, x2));
  if (is_float(dtype)) return tensor::apply_binary(graph::Op::Power, x1, x2, dtype);
  return tensor::in_place("power of integers (float_power gives fractions)", [&] {
    return tensor::computed_in(dtype, x1, x2, [&](const Tensor& base, const Tensor& exponent) {
      const std::optional<double> number = x2.data().number;
      if (number && *number < 0) reject("the exponent {} is negative", *number);
      if (number) return power_by_squaring(base, static_cast<std::uint32_t>(*number));
      if (!can_be_negative(x2.dtype())) return integer_power(base, exponent);
      return integer_power(base, tensor::checked_indices(exponent, {.count = 1LL << 31, .noun = "exponent"}));
    });
  });
}

Tensor float_power(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.FloatPower", float_power, x1, x2);
  return tensor::in_float32(x1, x2, power);
}

Tensor square(const Tensor& x) {
  KERATA_OPERATION("numpy.Square", square, x);
  return tensor::apply_binary(graph::Op::Multiply, x, x, tensor::number_dtype(x.dtype()));
}

Tensor negative(const Tensor& x) {
  KERATA_OPERATION("numpy.Negative", negative, x);
  if (x.dtype() == DType::Bool) reject("a bool has no negative; cast it to a number, or use logical_not");
  return can_be_negative(x.dtype()) ? tensor::apply_unary(graph::Op::Negate, x, x.dtype()) : 0 - x;
}

Tensor absolute(const Tensor& x) {
  KERATA_OPERATION("numpy.Absolute", absolute, x);
  return can_be_negative(x.dtype()) ? tensor::apply_unary(graph::Op::Abs, x, x.dtype()) : copy(x);
}

Tensor abs(const Tensor& x) {
  KERATA_OPERATION("numpy.Abs", abs, x);
  return absolute(x);
}

Tensor fabs(const Tensor& x) {
  KERATA_OPERATION("numpy.Fabs", fabs, x);
  return tensor::in_float32(x, absolute);
}

Tensor sign(const Tensor& x) {
  KERATA_OPERATION("numpy.Sign", sign, x);
  return can_be_negative(x.dtype()) ? tensor::apply_unary(graph::Op::Sign, x, x.dtype()) : cast(x != 0, x.dtype());
}

Tensor heaviside(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Heaviside", heaviside, x1, x2);
  return tensor::in_float32(x1, x2, [](const Tensor& x, const Tensor& at_zero) {
    return select({x < 0, x > 0, x == 0}, {0, 1, at_zero}, x);
  });
}

// The graph takes a maximum whose second operand is 0 for a ReLU, whose gradient at a tie is 0 and not a half.
Tensor maximum(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Maximum", maximum, x1, x2);
  const DType dtype = tensor::result_type(x1, x2);
  const Shape shape = tensor::broadcast_shapes(x1.shape(), x2.shape());
  return tensor::computed_in(dtype, x1, x2, [&](const Tensor& a, const Tensor& b) {
    return tensor::build([&] {
      graph::Value first = tensor::node(a, a.dtype(), shape), second = tensor::node(b, b.dtype(), shape);
      if (graph::splat_value(second) == 0.0) std::swap(first, second);
      return graph::binary(graph::Op::Maximum, first, second);
    });
  });
}

Tensor minimum(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Minimum", minimum, x1, x2);
  return apply_promoted(graph::Op::Minimum, x1, x2);
}

Tensor fmax(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Fmax", fmax, x1, x2);
  return where((x1 > x2) | isnan(x2), x1, x2);
}

Tensor fmin(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Fmin", fmin, x1, x2);
  return where((x1 < x2) | isnan(x2), x1, x2);
}

Tensor clip(const Tensor& x, const Tensor& x_min, const Tensor& x_max) {
  KERATA_OPERATION("numpy.Clip", clip, x, x_min, x_max);
  Tensor clipped = x.dtype() == DType::Bool ? cast(x, DType::Int32) : x;
  if (x_min.defined()) clipped = maximum(clipped, x_min);
  return x_max.defined() ? minimum(clipped, x_max) : clipped;
}

}  // namespace kerata
