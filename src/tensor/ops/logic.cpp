#include <cmath>
#include <limits>

#include "core/format.h"
#include "core/limits.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/tensor_data.h"

namespace kerata {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

Tensor apply_on_own_type(graph::Op op, const Tensor& a, const Tensor& b, DType dtype) {
  const Shape shape = tensor::broadcast_shapes(a.shape(), b.shape());
  return tensor::build([&] {
    const graph::Value first = tensor::node(a, dtype, shape);  // Named, so that the order of captures is fixed.
    return graph::binary(op, first, tensor::node(b, dtype, shape));
  });
}

// A number that an integer type cannot hold compares with all of that type as an infinity does.
Tensor apply_comparison(graph::Op op, const Tensor& a, const Tensor& b) {
  const DType dtype = tensor::result_type(a, b);
  const auto is_beyond = [&](const Tensor& x) { return x.data().number && !fits(*x.data().number, dtype); };
  const auto infinity = [](const Tensor& x) { return std::copysign(kEndless, *x.data().number); };
  if (is_beyond(a) == is_beyond(b)) return apply_on_own_type(op, a, b, dtype);
  return is_beyond(a) ? apply_comparison(op, infinity(a), b) : apply_comparison(op, a, infinity(b));
}

DType bitwise_dtype(DType dtype) {
  if (is_float(dtype)) reject("bitwise operations take integers or bools, not {}", dtype);
  return dtype;
}

Tensor apply_bitwise(graph::Op op, const Tensor& x, const Tensor& y) {
  const DType dtype = bitwise_dtype(tensor::result_type(x, y));
  return dtype == DType::Bool ? apply_on_own_type(op, x, y, dtype) : tensor::apply_binary(op, x, y, dtype);
}

Tensor apply_shift(graph::Op op, const Tensor& x, const Tensor& y) {
  return tensor::apply_binary(op, x, y, tensor::number_dtype(bitwise_dtype(tensor::result_type(x, y))));
}

}  // namespace

Tensor equal(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Equal", equal, x1, x2);
  return apply_comparison(graph::Op::Equal, x1, x2);
}

Tensor not_equal(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.NotEqual", not_equal, x1, x2);
  return apply_comparison(graph::Op::NotEqual, x1, x2);
}

Tensor less(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Less", less, x1, x2);
  return apply_comparison(graph::Op::Less, x1, x2);
}

Tensor less_equal(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.LessEqual", less_equal, x1, x2);
  return apply_comparison(graph::Op::LessEqual, x1, x2);
}

Tensor greater(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Greater", greater, x1, x2);
  return apply_comparison(graph::Op::Less, x2, x1);
}

Tensor greater_equal(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.GreaterEqual", greater_equal, x1, x2);
  return apply_comparison(graph::Op::LessEqual, x2, x1);
}

Tensor isclose(const Tensor& x1, const Tensor& x2, double rtol, double atol, bool equal_nan) {
  KERATA_OPERATION("numpy.Isclose", isclose, x1, x2, rtol, atol, equal_nan);
  const DType dtype = tensor::float_dtype(tensor::result_type(x1, x2));
  const Tensor a = tensor::widen(x1, dtype), b = tensor::widen(x2, dtype);
  const Tensor is_close = (a == b) | (isfinite(b) & (abs(a - b) <= atol + rtol * abs(b)));
  return equal_nan ? is_close | (isnan(a) & isnan(b)) : is_close;
}

Tensor allclose(const Tensor& x1, const Tensor& x2, double rtol, double atol, bool equal_nan) {
  KERATA_OPERATION("numpy.AllClose", allclose, x1, x2, rtol, atol, equal_nan);
  return all(isclose(x1, x2, rtol, atol, equal_nan));
}

Tensor isfinite(const Tensor& x) {
  KERATA_OPERATION("numpy.Isfinite", isfinite, x);
  return fabs(x) < kEndless;
}

Tensor isnan(const Tensor& x) {
  KERATA_OPERATION("numpy.Isnan", isnan, x);
  return not_equal(x, x);
}

Tensor isinf(const Tensor& x) {
  KERATA_OPERATION("numpy.Isinf", isinf, x);
  return fabs(x) == kEndless;
}

Tensor isposinf(const Tensor& x) {
  KERATA_OPERATION("numpy.Isposinf", isposinf, x);
  return x == kEndless;
}

Tensor isneginf(const Tensor& x) {
  KERATA_OPERATION("numpy.Isneginf", isneginf, x);
  return x == -kEndless;
}

Tensor logical_and(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.LogicalAnd", logical_and, x1, x2);
  return apply_on_own_type(graph::Op::And, x1, x2, DType::Bool);
}

Tensor logical_or(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.LogicalOr", logical_or, x1, x2);
  return apply_on_own_type(graph::Op::Or, x1, x2, DType::Bool);
}

Tensor logical_xor(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.LogicalXor", logical_xor, x1, x2);
  return apply_on_own_type(graph::Op::Xor, x1, x2, DType::Bool);
}

Tensor logical_not(const Tensor& x) {
  KERATA_OPERATION("numpy.LogicalNot", logical_not, x);
  return tensor::build([&] { return graph::unary(graph::Op::Not, tensor::node(x, DType::Bool)); });
}

Tensors where(const Tensor& condition) {
  KERATA_OPERATION("numpy.Where", where, condition);
  return nonzero(condition);
}

Tensor where(const Tensor& condition, const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Where", where, condition, x1, x2);
  const DType dtype = tensor::result_type(x1, x2);
  const Shape shape = tensor::broadcast_shapes(condition.shape(), tensor::broadcast_shapes(x1.shape(), x2.shape()));
  return tensor::build([&] {
    const graph::Values in{tensor::node(condition, DType::Bool, shape), tensor::node(x1, dtype, shape),
                           tensor::node(x2, dtype, shape)};
    return graph::select(in[0], in[1], in[2]);
  });
}

Tensor select(const Tensors& condlist, const Tensors& choicelist, const Tensor& default_) {
  KERATA_OPERATION("numpy.Select", select, condlist, choicelist, default_);
  if (condlist.empty() || condlist.size() != choicelist.size()) {
    reject("select needs one choice for each of one or more conditions, but has {} for {}", choicelist.size(),
           condlist.size());
  }
  Tensors all_choices = choicelist;
  all_choices.push_back(default_);
  const DType dtype = tensor::result_type(all_choices);
  Tensor chosen = cast(default_, dtype);
  for (std::size_t i = condlist.size(); i-- > 0;) chosen = where(condlist[i], cast(choicelist[i], dtype), chosen);
  return chosen;
}

Tensor bitwise_and(const Tensor& x, const Tensor& y) {
  KERATA_OPERATION("numpy.BitwiseAnd", bitwise_and, x, y);
  return apply_bitwise(graph::Op::And, x, y);
}

Tensor bitwise_or(const Tensor& x, const Tensor& y) {
  KERATA_OPERATION("numpy.BitwiseOr", bitwise_or, x, y);
  return apply_bitwise(graph::Op::Or, x, y);
}

Tensor bitwise_xor(const Tensor& x, const Tensor& y) {
  KERATA_OPERATION("numpy.BitwiseXor", bitwise_xor, x, y);
  return apply_bitwise(graph::Op::Xor, x, y);
}

Tensor bitwise_not(const Tensor& x) {
  KERATA_OPERATION("numpy.BitwiseNot", bitwise_not, x);
  return bitwise_dtype(x.dtype()) == DType::Bool ? logical_not(x) : tensor::apply_unary(graph::Op::Not, x, x.dtype());
}

Tensor bitwise_invert(const Tensor& x) {
  KERATA_OPERATION("numpy.BitwiseInvert", bitwise_invert, x);
  return bitwise_not(x);
}

Tensor left_shift(const Tensor& x, const Tensor& y) {
  KERATA_OPERATION("numpy.LeftShift", left_shift, x, y);
  return apply_shift(graph::Op::ShiftLeft, x, y);
}

Tensor bitwise_left_shift(const Tensor& x, const Tensor& y) {
  KERATA_OPERATION("numpy.BitwiseLeftShift", bitwise_left_shift, x, y);
  return left_shift(x, y);
}

Tensor right_shift(const Tensor& x, const Tensor& y) {
  KERATA_OPERATION("numpy.RightShift", right_shift, x, y);
  return apply_shift(graph::Op::ShiftRight, x, y);
}

Tensor bitwise_right_shift(const Tensor& x, const Tensor& y) {
  KERATA_OPERATION("numpy.BitwiseRightShift", bitwise_right_shift, x, y);
  return right_shift(x, y);
}

}  // namespace kerata
