#include <algorithm>

#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/layout.h"

namespace kerata {
namespace {

Tensors scalar_starts(const Shape& shape, const Tensors& given) {
  Tensors starts = given.size() == 1 && given[0].rank() == 1 ? unstack(given[0]) : given;
  if (std::ssize(starts) != shape.rank())
    reject("expected a start for each axis of {}, found {}", shape, starts.size());
  return starts;
}

Tensors starts_along_one_axis(const Tensor& x, int axis, const Tensor& start) {
  Tensors starts(x.rank(), Tensor(0));
  starts[x.shape().resolve(axis)] = start;
  return starts;
}

// Inside build(): the starts, checked so that `part` lies within `whole`.
graph::Values checked_starts(const Shape& whole, const Tensors& starts, const Shape& part) {
  if (part.rank() != whole.rank() || !part.is_known() || !std::ranges::equal(part, whole, std::less_equal())) {
    reject("a part of shape {} does not fit into {}", part, whole);
  }
  graph::Values nodes(whole.rank());
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const tensor::IndexRule fits{.count = whole[axis] - part[axis] + 1, .noun = "start", .from_end_of = whole[axis]};
    nodes[axis] = tensor::node(tensor::checked_indices(starts[axis], fits));
  }
  return nodes;
}

}  // namespace

Tensor slice(const Tensor& inputs, const Tensors& start_indices, const Shape& shape) {
  KERATA_OPERATION("core.Slice", slice, inputs, start_indices, shape);
  const Tensors starts = scalar_starts(inputs.shape(), start_indices);
  Shape part = shape;
  for (int axis = 0; axis < std::min(part.rank(), inputs.rank()); ++axis) {
    if (part[axis] != kAnySize) continue;
    const auto start = static_cast<std::int64_t>(tensor::values_for("slice", cast(starts[axis], DType::Int32)).item());
    part[axis] = start < 0 ? -start : inputs.shape()[axis] - start;
  }
  return tensor::build([&] {
    const graph::Values checked = checked_starts(inputs.shape(), starts, part);
    return graph::dynamic_slice(tensor::node(inputs), checked, part);
  });
}

Tensor dynamic_slice(const Tensor& x, int axis, const Tensor& start, std::int64_t size) {
  return slice(x, starts_along_one_axis(x, axis, start), x.shape().with(axis, size));
}

Tensor slice_update(const Tensor& inputs, const Tensors& start_indices, const Tensor& updates) {
  KERATA_OPERATION("core.SliceUpdate", slice_update, inputs, start_indices, updates);
  const Tensors starts = scalar_starts(inputs.shape(), start_indices);
  return tensor::build([&] {
    const graph::Values checked = checked_starts(inputs.shape(), starts, updates.shape());
    const graph::Value whole = tensor::node(inputs);
    return graph::dynamic_update_slice(whole, tensor::node(updates, inputs.dtype()), checked);
  });
}

Tensor slice_update(const Tensor& x, int axis, const Tensor& start, const Tensor& update) {
  return slice_update(x, starts_along_one_axis(x, axis, start), update);
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  KERATA_OPERATION("numpy.Take", take, x, indices, axis);
  const auto [table, place] = tensor::along(x, axis);
  return tensor::take_clamped(table, tensor::checked_position({indices}, {table.shape()[place]}), place);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  KERATA_OPERATION("numpy.TakeAlongAxis", take_along_axis, x, indices, axis);
  const auto [table, place] = tensor::along(x, axis);
  return tensor::take_along_clamped(table, tensor::checked_position({indices}, {table.shape()[place]}), place);
}

Tensors unravel_index(const Tensor& indices, const Shape& shape) {
  KERATA_OPERATION("numpy.UnravelIndex", unravel_index, indices, shape);
  Tensor rest = tensor::checked_position({indices}, {shape.elements()});
  Tensors coordinates(shape.rank());
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    coordinates[axis] = cast(rest % shape[axis], indices.dtype());
    rest = floor_divide(rest, shape[axis]);
  }
  return coordinates;
}

Tensors nonzero(const Tensor& x) {
  KERATA_OPERATION("numpy.Nonzero", nonzero, x);
  if (x.rank() == 0) reject("nonzero needs a tensor with an axis, found a scalar");
  const Array mask = tensor::values_for("nonzero", cast(x, DType::Bool));
  const std::span<const bool> flags = mask.values<bool>();
  std::vector<std::int32_t> found;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i]) found.push_back(static_cast<std::int32_t>(i));
  }
  return unravel_index(Array({std::ssize(found)}, found), x.shape());
}

}  // namespace kerata
