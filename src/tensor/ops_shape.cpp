#include <algorithm>

#include "core/format.h"
#include "core/reshape.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"
#include "tensor/lowering.h"

namespace kerata {
namespace {

// The starts of a part of `x` that has `size` elements along one axis, and moves along that.
graph::Values starts_along(const Tensor& x, int axis, const Tensor& start, std::int64_t size) {
  const std::int64_t length = x.shape()[axis];
  const tensor::IndexRule fits{.count = length - size + 1, .noun = "start", .from_end_of = length};
  graph::Values starts(x.rank(), graph::splat(0, {DType::Int32, {}}));
  starts[x.shape().resolve(axis)] = tensor::node(tensor::checked_indices(start, fits));
  return starts;
}

}  // namespace

Tensor full(const Shape& shape, double value, DType dtype) {
  return tensor::build([&] { return graph::splat(value, {dtype, shape}); });
}

Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }

Tensor ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor iota(const Shape& shape, int axis, DType dtype) {
  return tensor::build([&] { return graph::iota({dtype, shape}, axis); });
}

Tensor arange(std::int64_t count, DType dtype) { return iota({count}, 0, dtype); }

Tensor one_hot(const Tensor& labels, std::int64_t classes) {
  const Tensor column = expand_dims(cast(labels, DType::Int32), -1);
  return cast(column == iota(labels.shape() + Shape{classes}, -1), DType::Float32);
}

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

Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step) {
  const int place = x.shape().resolve(axis);
  const std::int64_t size = x.shape()[place];
  const auto within = [&](std::int64_t index) {
    return std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
  };
  graph::SliceSpec spec{graph::Sizes(x.rank(), 0), x.shape().sizes(), graph::Sizes(x.rank(), 1)};
  spec.start[place] = within(start);
  spec.limit[place] = std::max(within(start), within(stop));
  spec.stride[place] = step;
  return tensor::build([&] { return graph::slice(tensor::node(x), spec); });
}

Tensor dynamic_slice(const Tensor& x, int axis, const Tensor& start, std::int64_t size) {
  return tensor::build([&] {
    return graph::dynamic_slice(tensor::node(x), starts_along(x, axis, start, size), x.shape().with(axis, size));
  });
}

Tensor slice_update(const Tensor& x, int axis, const Tensor& start, const Tensor& update) {
  return tensor::build([&] {
    const graph::Values starts = starts_along(x, axis, start, update.shape()[axis]);
    return graph::dynamic_update_slice(tensor::node(x), tensor::node(update, x.dtype()), starts);
  });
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
    DType dtype = DType::Bool;
    for (const Tensor& part : parts) dtype = std::max(dtype, part.dtype());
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

Tensor take(const Tensor& table, const Tensor& indices) {
  const std::int64_t rows = table.shape()[0];
  return tensor::build([&] {
    const Tensor checked = tensor::checked_indices(indices, {.count = rows, .from_end_of = rows});
    return tensor::node(tensor::take_unchecked(table, checked));
  });
}

}  // namespace kerata
