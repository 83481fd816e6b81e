#include "tensor/ops/gathers.h"

#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"
#include "tensor/lowering.h"
#include "tensor/ops/layout.h"

namespace kerata::tensor {
namespace {

// The first `batch` axes are the same in both. The other axes of `indices` take the place of the table's next one.
Tensor batched_gather(const Tensor& table, const Tensor& indices, int batch) {
  const Shape result = indices.shape() + table.shape().slice(batch + 1);
  if (result.elements() == 0) return zeros(result, table.dtype());
  if (table.shape()[batch] == 0) reject("cannot take elements from an axis of size 0");
  const Shape lists = indices.shape().slice(0, batch) + Shape{indices.shape().slice(batch).elements()};
  return build([&] {
    const graph::Value rows = node(table);
    return graph::reshape(graph::gather(rows, graph::reshape(node(indices, DType::Int32), lists)), result);
  });
}

}  // namespace

Tensor take_clamped(const Tensor& x, const Tensor& indices, int axis) {
  const int batch = x.shape().resolve(axis);
  return batched_gather(x, broadcast_to(indices, x.shape().slice(0, batch) + indices.shape()), batch);
}

// Neither operand is broadcast, which could take far more memory than the result.
Tensor take_along_clamped(const Tensor& x, const Tensor& indices, int axis) {
  const Shape &from = x.shape(), &at = indices.shape();
  const int taken = from.resolve(axis);
  Axes shared, of_indices, of_x;
  for (int other = 0; other < x.rank() && x.rank() == indices.rank(); ++other) {
    if (other == taken) continue;
    if (from[other] == at[other])
      shared.push_back(other);
    else if (from[other] == 1)
      of_indices.push_back(other);
    else if (at[other] == 1)
      of_x.push_back(other);
  }
  const Axes leading = joined(joined(shared, of_indices), {taken}), order = joined(leading, of_x);
  if (std::ssize(order) != x.rank() || x.rank() != indices.rank()) {
    reject("expected indices that fit {} but for axis {}, found shape {}", from, taken, at);
  }
  const Tensor table = reshape(transpose(x, order), sizes_of(from, joined(joined(shared, {taken}), of_x)));
  const Tensor lists = reshape(transpose(indices, order), sizes_of(at, leading));
  return moveaxis(batched_gather(table, lists, static_cast<int>(shared.size())), AxisList(), order);
}

Tensor scatter_clamped(const Tensor& table, const Tensor& indices, const Tensor& updates, graph::Combine combine) {
  const DType dtype = table.dtype(), computed = combine == graph::Combine::Set ? dtype : computed_as(dtype);
  const Tensor rows = broadcast_to(cast(updates, dtype), indices.shape() + table.shape().slice(indices.rank()));
  if (indices.shape().elements() > 0 && table.shape()[indices.rank() - 1] == 0) {
    reject("cannot update elements of an axis of size 0");
  }
  if (rows.shape().elements() == 0) return table;
  return build([&] {
    const graph::Values in{node(table, computed), node(indices, DType::Int32), node(rows, computed)};
    return graph::convert(graph::scatter(in[0], in[1], in[2], combine), dtype);
  });
}

Tensor checked_position(const Tensors& indices, const Shape& sizes) {
  if (sizes.elements() > kMostIndexed) reject("cannot index {}: it has 2^31 places or more", sizes);
  Tensor position = 0;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    const Tensor index = checked_indices(indices[axis], {.count = sizes[axis], .from_end_of = sizes[axis]});
    position = axis == 0 ? index : position * sizes[axis] + index;
  }
  return position;
}

}  // namespace kerata::tensor
