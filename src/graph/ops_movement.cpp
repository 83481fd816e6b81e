#include "graph/make_node.h"
#include "graph/ops.h"

namespace kerata::graph {
namespace {

void expect_one_an_axis(Op op, const Value& x, std::initializer_list<const Sizes*> lists) {
  for (const Sizes* list : lists) expect_rank(op, x, static_cast<int>(list->size()));
}

// `arrays` followed by `starts`, once a part of shape `part` is known to fit.
Values with_starts(Op op, Values arrays, const Values& starts, const Shape& part) {
  const Value whole = arrays.front();
  expect_rank(op, whole, static_cast<int>(starts.size()));
  expect_rank(op, whole, part.rank());
  for (int axis = 0; axis < part.rank(); ++axis) {
    expect_type(op, starts[axis], {DType::Int32, {}});
    if (part[axis] > whole->shape()[axis]) reject("{}: {} does not fit in {}", to_string(op), part, whole->shape());
    arrays.push_back(starts[axis]);
  }
  return arrays;
}

void expect_indices(Op op, const Value& indices, std::int64_t rows) {
  expect_dtype(op, indices, {DType::Int32});
  expect_rank(op, indices, 1);
  if (rows < 1) reject("{} needs a table with at least one row", to_string(op));
}

}  // namespace

Value broadcast(const Value& x, const Shape& shape, Axes axes) {
  expect_rank(Op::Broadcast, x, static_cast<int>(axes.size()));
  expect_ascending_axes(Op::Broadcast, axes, shape);
  for (int axis = 0; axis < x->shape().rank(); ++axis) {
    if (x->shape()[axis] != shape[axes[axis]]) reject("cannot broadcast {} to {}", x->shape(), shape);
  }
  return x->shape() == shape ? x : make_node(Op::Broadcast, {x->dtype(), shape}, {x}, std::move(axes));
}

Value reshape(const Value& x, const Shape& shape) {
  if (shape.elements() != x->shape().elements()) reject("cannot reshape {} to {}", x->shape(), shape);
  return x->shape() == shape ? x : make_node(Op::Reshape, {x->dtype(), shape}, {x});
}

Value transpose(const Value& x, Axes order) {
  expect_rank(Op::Transpose, x, static_cast<int>(order.size()));
  Axes sorted = order;
  std::ranges::sort(sorted);
  expect_ascending_axes(Op::Transpose, sorted, x->shape());
  if (order == sorted) return x;
  Shape shape = x->shape();
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = x->shape()[order[axis]];
  return make_node(Op::Transpose, {x->dtype(), shape}, {x}, std::move(order));
}

Value reverse(const Value& x, Axes axes) {
  std::ranges::sort(axes);
  expect_ascending_axes(Op::Reverse, axes, x->shape());
  return axes.empty() ? x : make_node(Op::Reverse, x->type, {x}, std::move(axes));
}

Value slice(const Value& x, SliceSpec spec) {
  expect_one_an_axis(Op::Slice, x, {&spec.start, &spec.limit, &spec.stride});
  Shape shape = x->shape();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t start = spec.start[axis], limit = spec.limit[axis], stride = spec.stride[axis];
    if (start < 0 || start > limit || limit > shape[axis] || stride < 1) {
      reject("cannot slice {}:{}:{} from axis {} of {}", start, limit, stride, axis, x->shape());
    }
    shape[axis] = limit == start ? 0 : (limit - start - 1) / stride + 1;
  }
  return x->shape() == shape ? x : make_node(Op::Slice, {x->dtype(), shape}, {x}, std::move(spec));
}

Value pad(const Value& x, PadSpec spec) {
  expect_one_an_axis(Op::Pad, x, {&spec.low, &spec.high, &spec.interior});
  Shape shape = x->shape();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (std::min({spec.low[axis], spec.high[axis], spec.interior[axis]}) < 0) reject("padding must not be negative");
    shape[axis] += spec.low[axis] + spec.high[axis] + std::max<std::int64_t>(shape[axis] - 1, 0) * spec.interior[axis];
  }
  return x->shape() == shape ? x : make_node(Op::Pad, {x->dtype(), shape}, {x}, std::move(spec));
}

Value dynamic_slice(const Value& x, const Values& starts, const Shape& shape) {
  Values operands = with_starts(Op::DynamicSlice, {x}, starts, shape);
  return x->shape() == shape ? x : make_node(Op::DynamicSlice, {x->dtype(), shape}, std::move(operands));
}

Value dynamic_update_slice(const Value& x, const Value& update, const Values& starts) {
  expect_dtype(Op::DynamicUpdateSlice, update, {x->dtype()});
  Values operands = with_starts(Op::DynamicUpdateSlice, {x, update}, starts, update->shape());
  return x->shape() == update->shape() ? update : make_node(Op::DynamicUpdateSlice, x->type, std::move(operands));
}

Value concatenate(const Values& parts, int axis) {
  if (parts.empty()) reject("there is nothing to concatenate");
  const Type& first = parts.front()->type;
  axis = first.shape.resolve(axis);
  std::int64_t size = 0;
  for (const Value& part : parts) {
    if (part->dtype() != first.dtype || part->shape().rank() != first.shape.rank() ||
        part->shape().with(axis, 0) != first.shape.with(axis, 0)) {
      reject("cannot concatenate {} with {} along axis {}", first, part->type, axis);
    }
    size += part->shape()[axis];
  }
  if (parts.size() == 1) return parts.front();
  return make_node(Op::Concatenate, {first.dtype, first.shape.with(axis, size)}, parts, axis);
}

Value gather(const Value& table, const Value& indices) {
  expect_indices(Op::Gather, indices, table->shape()[0]);
  return make_node(Op::Gather, {table->dtype(), table->shape().with(0, indices->shape()[0])}, {table, indices});
}

Value scatter_add(const Value& updates, const Value& indices, std::int64_t rows) {
  expect_indices(Op::ScatterAdd, indices, rows);
  expect_type(Op::ScatterAdd, updates, {DType::Float32, updates->shape().with(0, indices->shape()[0])});
  return make_node(Op::ScatterAdd, {DType::Float32, updates->shape().with(0, rows)}, {updates, indices});
}

}  // namespace kerata::graph
