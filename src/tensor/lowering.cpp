#include "tensor/lowering.h"

#include <algorithm>
#include <limits>

#include "core/format.h"
#include "core/limits.h"
#include "graph/ops.h"
#include "kerata/ops/conversion.h"
#include "tensor/eager.h"
#include "tensor/trace.h"

namespace kerata::tensor {
namespace {

graph::Value broadcast_node(const graph::Value& x, const Shape& shape) {
  if (x->shape() == shape) return x;
  const int offset = shape.rank() - x->shape().rank();
  Axes axes;
  graph::Sizes kept;
  for (int axis = 0; axis < x->shape().rank(); ++axis) {
    const std::int64_t size = x->shape()[axis];
    if (offset < 0 || (size != 1 && size != shape[offset + axis]))
      reject("cannot broadcast {} to {}", x->shape(), shape);
    if (size != shape[offset + axis]) continue;
    axes.push_back(offset + axis);
    kept.push_back(size);
  }
  return graph::broadcast(graph::reshape(x, Shape(kept)), shape, axes);
}

}  // namespace

Tensor build(const std::function<graph::Value()>& body) {
  return evaluate([&] { return Tensors{from_node(body())}; }).front();
}

graph::Value node(const Tensor& x) { return Trace::current()->node(x); }

graph::Value node(const Tensor& x, DType dtype) {
  return x.data().number ? graph::splat(*x.data().number, {dtype, {}}) : graph::convert(node(x), dtype);
}

graph::Value node(const Tensor& x, DType dtype, const Shape& shape) { return broadcast_node(node(x, dtype), shape); }

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape shape = a.rank() >= b.rank() ? a : b;
  for (int axis = -1; axis >= -std::min(a.rank(), b.rank()); --axis) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) reject("the shapes {} and {} do not fit together", a, b);
    shape[axis] = a[axis] == 1 ? b[axis] : a[axis];
  }
  return shape;
}

Tensor widen(const Tensor& x, DType dtype) { return cast(cast(x, dtype), computed_as(dtype)); }

Tensor apply_unary(graph::Op op, const Tensor& x, DType dtype) {
  return build(
      [&] { return graph::convert(graph::unary(op, graph::convert(node(x, dtype), computed_as(dtype))), dtype); });
}

Tensor apply_binary(graph::Op op, const Tensor& a, const Tensor& b, DType dtype) {
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  const auto widened = [&](const Tensor& x) {
    return broadcast_node(graph::convert(node(x, dtype), computed_as(dtype)), shape);
  };
  return build([&] {
    const graph::Value first = widened(a);  // Named, so that the order of captures is fixed.
    return graph::convert(graph::binary(op, first, widened(b)), dtype);
  });
}

Tensor computed_in(DType dtype, const Tensor& a, const Tensor& b, const BinaryFormula& formula) {
  const Tensor first = widen(a, dtype);
  return cast(formula(first, widen(b, dtype)), dtype);
}

Tensor in_float32(const Tensor& x, const UnaryFormula& formula) {
  return cast(formula(cast(x, DType::Float32)), float_dtype(x.dtype()));
}

Tensor in_float32(const Tensor& a, const Tensor& b, const BinaryFormula& formula) {
  return computed_in(float_dtype(promote(a.dtype(), b.dtype())), a, b, formula);
}

Tensor lowest(DType dtype) {
  return cast(is_float(dtype) ? -std::numeric_limits<double>::infinity() : limits_of(dtype).lowest, dtype);
}

Tensor highest(DType dtype) {
  return cast(is_float(dtype) ? std::numeric_limits<double>::infinity() : limits_of(dtype).max, dtype);
}

Tensor bitcast(const Tensor& x, DType dtype) {
  return build([&] { return graph::bitcast(node(x), dtype); });
}

}  // namespace kerata::tensor
