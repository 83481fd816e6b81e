#include <algorithm>

#include "core/format.h"
#include "core/reshape.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"
#include "tensor/lowering.h"

namespace kerata {
Tensor reshape(const Tensor& x, const Shape& shape) {
  const Tensor y = tensor::build([&] { return graph::reshape(tensor::node(x), resolve_reshape(x.shape(), shape)); });
  const bool keeps_logits =
      x.link() == Link::Sigmoid || (x.link() == Link::Softmax && y.rank() > 0 && y.shape()[-1] == x.shape()[-1]);
  return keeps_logits ? y.with_logits(reshape(x.logits().with_logits({}), y.shape()), x.link()) : y;
}

Tensor transpose(const Tensor& x, const Axes& order) {
  Axes resolved;
  for (const int axis : order) resolved.push_back(x.shape().resolve(axis));
  for (int axis = x.rank() - 1; order.empty() && axis >= 0; --axis) resolved.push_back(axis);
  return tensor::build([&] { return graph::transpose(tensor::node(x), resolved); });
}

Tensor expand_dims(const Tensor& x, int axis) {
  const int place = (x.shape() + Shape{1}).resolve(axis);
  return reshape(x, x.shape().slice(0, place) + Shape{1} + x.shape().slice(place));
}

Tensor squeeze(const Tensor& x, int axis) {
  const int place = x.shape().resolve(axis);
  if (x.shape()[place] != 1) reject("cannot squeeze axis {} of {}: its size is not 1", axis, x.shape());
  return reshape(x, x.shape().slice(0, place) + x.shape().slice(place + 1));
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return tensor::build([&] { return tensor::node(x, x.dtype(), shape); });
}

Tensor flip(const Tensor& x, const AxisList& axes) {
  return tensor::build([&] { return graph::reverse(tensor::node(x), axes.resolve(x.shape())); });
}

Tensor pad(const Tensor& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& widths) {
  graph::PadSpec spec{{}, {}, graph::Sizes(widths.size(), 0)};
  for (const auto& [before, after] : widths) {
    spec.low.push_back(before);
    spec.high.push_back(after);
  }
  return tensor::build([&] { return graph::pad(tensor::node(x), spec); });
}

Tensor concatenate(const Tensors& parts, int axis) {
  return tensor::build([&] {
    const DType dtype = tensor::result_type(parts);
    graph::Values nodes;
    for (const Tensor& part : parts) nodes.push_back(tensor::node(part, dtype));
    return graph::concatenate(nodes, axis);
  });
}

Tensor stack(const Tensors& parts, int axis) {
  Tensors expanded;
  for (const Tensor& part : parts) expanded.push_back(expand_dims(part, axis));
  return concatenate(expanded, axis);
}

Tensors split(const Tensor& x, int count, int axis) {
  if (count < 1 || x.shape()[axis] % count != 0)
    reject("cannot split axis {} of {} into {} equal parts", axis, x.shape(), count);
  const std::int64_t size = x.shape()[axis] / count;
  Tensors parts;
  for (int i = 0; i < count; ++i) parts.push_back(slice(x, axis, i * size, (i + 1) * size));
  return parts;
}

}  // namespace kerata
