#include <algorithm>

#include "core/axes.h"
#include "core/format.h"
#include "core/reshape.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/layout.h"

namespace kerata {

Tensor reshape(const Tensor& x, const Shape& newshape) {
  KERATA_OPERATION("numpy.Reshape", reshape, x, newshape);
  const Tensor y = tensor::build([&] { return graph::reshape(tensor::node(x), resolve_reshape(x.shape(), newshape)); });
  const bool keeps_logits =
      x.link() == Link::Sigmoid || (x.link() == Link::Softmax && y.rank() > 0 && y.shape()[-1] == x.shape()[-1]);
  return keeps_logits ? y.with_logits(reshape(x.logits().with_logits({}), y.shape()), x.link()) : y;
}

Tensor ravel(const Tensor& x) {
  KERATA_OPERATION("numpy.Ravel", ravel, x);
  return reshape(x, {x.shape().elements()});
}

Tensor transpose(const Tensor& x, const Axes& axes) {
  KERATA_OPERATION("numpy.Transpose", transpose, x, axes);
  Axes order = (axes.empty() ? AxisList() : AxisList(axes)).resolve_in_order(x.shape());
  if (axes.empty()) std::ranges::reverse(order);
  return tensor::build([&] { return graph::transpose(tensor::node(x), order); });
}

Tensor swapaxes(const Tensor& x, int axis1, int axis2) {
  KERATA_OPERATION("numpy.Swapaxes", swapaxes, x, axis1, axis2);
  Axes order = AxisList().resolve(x.shape());
  std::swap(order[x.shape().resolve(axis1)], order[x.shape().resolve(axis2)]);
  return transpose(x, order);
}

Tensor moveaxis(const Tensor& x, const AxisList& source, const AxisList& destination) {
  KERATA_OPERATION("numpy.Moveaxis", moveaxis, x, source, destination);
  Axes from = source.resolve_in_order(x.shape()), to = destination.resolve_in_order(x.shape());
  if (from.size() != to.size()) reject("cannot move {} axes to {} places", from.size(), to.size());
  from = tensor::joined(from, other_axes(x.shape(), from));
  to = tensor::joined(to, other_axes(x.shape(), to));
  Axes order(x.rank());
  for (int i = 0; i < x.rank(); ++i) order[to[i]] = from[i];
  return transpose(x, order);
}

Tensor expand_dims(const Tensor& x, const AxisList& axis) {
  KERATA_OPERATION("numpy.ExpandDims", expand_dims, x, axis);
  if (axis.is_all()) reject("expand_dims needs an axis");
  Shape expanded(std::vector<std::int64_t>(x.rank() + axis.given().size(), 1));
  int next = 0;
  for (const int old : other_axes(expanded, axis.resolve(expanded))) expanded[old] = x.shape()[next++];
  return reshape(x, expanded);
}

Tensor squeeze(const Tensor& x, const AxisList& axis) {
  KERATA_OPERATION("numpy.Squeeze", squeeze, x, axis);
  Axes dropped;
  for (const int named : axis.resolve(x.shape())) {
    if (x.shape()[named] == 1)
      dropped.push_back(named);
    else if (!axis.is_all())
      reject("cannot squeeze axis {} of {}: its size is not 1", named, x.shape());
  }
  return reshape(x, tensor::sizes_of(x.shape(), other_axes(x.shape(), dropped)));
}

// Keras writes None for a size that it did not know, which is then the operand's own.
Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  KERATA_OPERATION("numpy.BroadcastTo", broadcast_to, x, shape);
  Shape known = shape;
  for (int axis = -1; axis >= -std::min(x.rank(), shape.rank()); --axis) {
    if (shape[axis] == kAnySize) known[axis] = x.shape()[axis];
  }
  return tensor::build([&] { return tensor::node(x, x.dtype(), known); });
}

Tensor flip(const Tensor& x, const AxisList& axis) {
  KERATA_OPERATION("numpy.Flip", flip, x, axis);
  return tensor::build([&] { return graph::reverse(tensor::node(x), axis.resolve(x.shape())); });
}

Tensor fliplr(const Tensor& x) {
  KERATA_OPERATION("numpy.Fliplr", fliplr, x);
  return flip(x, 1);
}

Tensor flipud(const Tensor& x) {
  KERATA_OPERATION("numpy.Flipud", flipud, x);
  return flip(x, 0);
}

Tensor rot90(const Tensor& array, int k, const Axes& axes) {
  KERATA_OPERATION("numpy.Rot90", rot90, array, k, axes);
  const Axes plane = AxisList(axes).resolve_in_order(array.shape());
  if (plane.size() != 2) reject("rot90 turns in the plane of 2 axes, found {}", plane.size());
  if (k % 2 == 0) return flip(array, k % 4 == 0 ? Axes{} : plane);
  return swapaxes(flip(array, (k & 3) == 1 ? plane[1] : plane[0]), plane[0], plane[1]);
}

}  // namespace kerata
