#include "tensor/lowering.h"

#include <algorithm>

#include "core/format.h"
#include "graph/ops.h"
#include "tensor/eager.h"
#include "tensor/trace.h"

namespace kerata::tensor {

Tensor build(const std::function<graph::Value()>& body) {
  return evaluate([&] { return Tensors{from_node(body())}; }).front();
}

graph::Value node(const Tensor& x) { return Trace::current()->node(x); }

graph::Value node(const Tensor& x, DType dtype) {
  return x.data().number ? graph::splat(*x.data().number, {dtype, {}}) : graph::convert(node(x), dtype);
}

graph::Value node(const Tensor& x, DType dtype, const Shape& shape) {
  const int offset = shape.rank() - x.rank();
  Axes axes;
  graph::Sizes kept;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t size = x.shape()[axis];
    if (offset < 0 || (size != 1 && size != shape[offset + axis]))
      reject("cannot broadcast {} to {}", x.shape(), shape);
    if (size != shape[offset + axis]) continue;
    axes.push_back(offset + axis);
    kept.push_back(size);
  }
  return graph::broadcast(graph::reshape(node(x, dtype), Shape(kept)), shape, axes);
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape shape = a.rank() >= b.rank() ? a : b;
  for (int axis = -1; axis >= -std::min(a.rank(), b.rank()); --axis) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) reject("the shapes {} and {} do not fit together", a, b);
    shape[axis] = a[axis] == 1 ? b[axis] : a[axis];
  }
  return shape;
}

DType common_dtype(const Tensor& a, const Tensor& b) {
  static_assert(DType::UInt8 < DType::Int32 && DType::Int32 < DType::UInt32 && DType::UInt32 < DType::Float32);
  return std::max(a.dtype(), b.dtype());
}

DType arithmetic_dtype(DType dtype) { return std::max(dtype, DType::Int32); }

}  // namespace kerata::tensor
