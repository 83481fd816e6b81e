#include <algorithm>
#include <numeric>

#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/trace.h"

namespace kerata {
namespace {

Tensor apply_reduction(graph::Reduction reduction, const Tensor& x, const AxisList& axes, bool keepdims) {
  return tensor::build([&] {
    const Axes reduced = axes.resolve(x.shape());
    const graph::Value y = graph::reduce(tensor::node(x, computed_as(x.dtype())), reduction, reduced);
    Shape kept = x.shape();
    for (const int axis : reduced) kept[axis] = 1;
    return keepdims ? graph::reshape(y, kept) : y;
  });
}

}  // namespace

Axes AxisList::resolve(const Shape& shape) const {
  Axes axes = all_ ? Axes(shape.rank()) : axes_;
  if (all_) std::iota(axes.begin(), axes.end(), 0);
  for (int& axis : axes) axis = shape.resolve(axis);
  std::ranges::sort(axes);
  return axes;
}

Tensor sum(const Tensor& x, const AxisList& axes, bool keepdims) {
  return apply_reduction(graph::Reduction::Sum, x, axes, keepdims);
}

Tensor max(const Tensor& x, const AxisList& axes, bool keepdims) {
  return apply_reduction(graph::Reduction::Max, x, axes, keepdims);
}

Tensor min(const Tensor& x, const AxisList& axes, bool keepdims) {
  return apply_reduction(graph::Reduction::Min, x, axes, keepdims);
}

Tensor mean(const Tensor& x, const AxisList& axes, bool keepdims) {
  double count = 1;
  for (const int axis : axes.resolve(x.shape())) count *= static_cast<double>(x.shape()[axis]);
  return sum(cast(x, DType::Float32), axes, keepdims) / count;
}

Tensor any(const Tensor& x, const AxisList& axes, bool keepdims) {
  return sum(cast(x, DType::Bool), axes, keepdims) != 0;
}

Tensor all(const Tensor& x, const AxisList& axes, bool keepdims) { return sum(logical_not(x), axes, keepdims) == 0; }

// A row with NaN has no largest element, and gives its last index.
Tensor argmax(const Tensor& x, int axis) {
  const Tensor values = stop_gradient(x);
  return min(where(values == max(values, axis, true), iota(x.shape(), axis), x.shape()[axis] - 1), axis);
}

}  // namespace kerata
