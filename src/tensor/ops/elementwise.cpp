#include <limits>

#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"

namespace kerata {
namespace {

using graph::Op;

Tensor apply_unary(Op op, const Tensor& x, DType dtype = DType::Float32) {
  return tensor::build([&] { return graph::unary(op, tensor::node(x, dtype)); });
}

Tensor apply_binary(Op op, const Tensor& a, const Tensor& b, DType dtype) {
  const Shape shape = tensor::broadcast_shapes(a.shape(), b.shape());
  return tensor::build([&] {
    const graph::Value first = tensor::node(a, dtype, shape);  // Named, so that the order of captures is fixed.
    return graph::binary(op, first, tensor::node(b, dtype, shape));
  });
}

Tensor apply_arithmetic(Op op, const Tensor& a, const Tensor& b) {
  return apply_binary(op, a, b, tensor::arithmetic_dtype(tensor::common_dtype(a, b)));
}

Tensor apply_comparison(Op op, const Tensor& a, const Tensor& b) {
  return apply_binary(op, a, b, tensor::common_dtype(a, b));
}

Tensor apply_bitwise(Op op, const Tensor& a, const Tensor& b) {
  const DType dtype = tensor::common_dtype(a, b);
  return apply_binary(op, a, b, dtype == DType::Bool ? dtype : tensor::arithmetic_dtype(dtype));
}

}  // namespace

Tensor cast(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : tensor::build([&] { return tensor::node(x, dtype); });
}

Tensor stop_gradient(const Tensor& x) {
  return tensor::build([&] { return graph::stop_gradient(tensor::node(x)); });
}

Tensor operator-(const Tensor& x) { return apply_unary(Op::Negate, x, tensor::arithmetic_dtype(x.dtype())); }
Tensor operator+(const Tensor& a, const Tensor& b) { return apply_arithmetic(Op::Add, a, b); }
Tensor operator-(const Tensor& a, const Tensor& b) { return apply_arithmetic(Op::Subtract, a, b); }
Tensor operator*(const Tensor& a, const Tensor& b) { return apply_arithmetic(Op::Multiply, a, b); }
Tensor operator/(const Tensor& a, const Tensor& b) { return apply_binary(Op::Divide, a, b, DType::Float32); }

Tensor operator%(const Tensor& a, const Tensor& b) {
  const Tensor remainder = apply_arithmetic(Op::Remainder, a, b);
  return where((remainder != 0) & ((remainder < 0) ^ (b < 0)), remainder + b, remainder);
}

Tensor operator==(const Tensor& a, const Tensor& b) { return apply_comparison(Op::Equal, a, b); }
Tensor operator!=(const Tensor& a, const Tensor& b) { return apply_comparison(Op::NotEqual, a, b); }
Tensor operator<(const Tensor& a, const Tensor& b) { return apply_comparison(Op::Less, a, b); }
Tensor operator<=(const Tensor& a, const Tensor& b) { return apply_comparison(Op::LessEqual, a, b); }
Tensor operator>(const Tensor& a, const Tensor& b) { return b < a; }
Tensor operator>=(const Tensor& a, const Tensor& b) { return b <= a; }

Tensor operator&(const Tensor& a, const Tensor& b) { return apply_bitwise(Op::And, a, b); }
Tensor operator|(const Tensor& a, const Tensor& b) { return apply_bitwise(Op::Or, a, b); }
Tensor operator^(const Tensor& a, const Tensor& b) { return apply_bitwise(Op::Xor, a, b); }
Tensor logical_not(const Tensor& x) { return apply_unary(Op::Not, x, DType::Bool); }
Tensor right_shift(const Tensor& x, const Tensor& bits) { return apply_arithmetic(Op::ShiftRight, x, bits); }

Tensor abs(const Tensor& x) { return apply_unary(Op::Abs, x, tensor::arithmetic_dtype(x.dtype())); }
Tensor sign(const Tensor& x) { return apply_unary(Op::Sign, x, tensor::arithmetic_dtype(x.dtype())); }
Tensor floor(const Tensor& x) { return apply_unary(Op::Floor, x); }
Tensor exp(const Tensor& x) { return apply_unary(Op::Exp, x); }
Tensor expm1(const Tensor& x) { return apply_unary(Op::Expm1, x); }
Tensor log(const Tensor& x) { return apply_unary(Op::Log, x); }
Tensor log1p(const Tensor& x) { return apply_unary(Op::Log1p, x); }
Tensor sqrt(const Tensor& x) { return apply_unary(Op::Sqrt, x); }
Tensor rsqrt(const Tensor& x) { return apply_unary(Op::Rsqrt, x); }
Tensor tanh(const Tensor& x) { return apply_unary(Op::Tanh, x); }
Tensor erf(const Tensor& x) { return apply_unary(Op::Erf, x); }
Tensor sin(const Tensor& x) { return apply_unary(Op::Sin, x); }
Tensor cos(const Tensor& x) { return apply_unary(Op::Cos, x); }
Tensor square(const Tensor& x) { return x * x; }

Tensor ceil(const Tensor& x) { return -floor(-x); }

Tensor isfinite(const Tensor& x) { return abs(cast(x, DType::Float32)) < std::numeric_limits<double>::infinity(); }

Tensor power(const Tensor& base, const Tensor& exponent) {
  return apply_binary(Op::Power, base, exponent, DType::Float32);
}

Tensor maximum(const Tensor& a, const Tensor& b) { return apply_arithmetic(Op::Maximum, a, b); }
Tensor minimum(const Tensor& a, const Tensor& b) { return apply_arithmetic(Op::Minimum, a, b); }

Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high) { return minimum(maximum(x, low), high); }

Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  const DType dtype = tensor::common_dtype(if_true, if_false);
  const Shape shape =
      tensor::broadcast_shapes(condition.shape(), tensor::broadcast_shapes(if_true.shape(), if_false.shape()));
  return tensor::build([&] {
    const graph::Values in{tensor::node(condition, DType::Bool, shape), tensor::node(if_true, dtype, shape),
                           tensor::node(if_false, dtype, shape)};
    return graph::select(in[0], in[1], in[2]);
  });
}

Tensor divide_no_nan(const Tensor& a, const Tensor& b) {
  const Tensor is_zero = b == 0;
  return where(is_zero, 0, a / where(is_zero, 1, b));  // The inner `where` keeps the gradient finite too.
}

}  // namespace kerata
