#include "graph/ops.h"

#include <algorithm>
#include <utility>

#include "core/format.h"

namespace kerata::graph {
namespace {

// For an op that does nothing unless it changes its first operand's type.
Value unless_idle(const Value& made) { return made->type == made->operands[0]->type ? made->operands[0] : made; }

Axes ascending(Axes axes) {
  std::ranges::sort(axes);
  return axes;
}

void fill_if_empty(Sizes& list, const Shape& images, std::int64_t neutral) {
  if (list.empty()) list.assign(std::max(images.rank() - 2, 0), neutral);
}

template <class Spec>
Spec completed(Spec spec, const Shape& images) {
  fill_if_empty(spec.stride, images, 1);
  fill_if_empty(spec.pad_low, images, 0);
  fill_if_empty(spec.pad_high, images, 0);
  if constexpr (std::is_same_v<Spec, PoolSpec>) {
    fill_if_empty(spec.window, images, 1);
  } else {
    fill_if_empty(spec.dilation, images, 1);
  }
  return spec;
}

}  // namespace

Value parameter(Type type) { return make(Op::Parameter, {}, {}, std::move(type)); }

Value constant(Array array) { return make(Op::Constant, {}, std::move(array)); }

Value splat(double value, const Type& type) {
  return broadcast(constant(Array::scalar(value, type.dtype)), type.shape, {});
}

std::optional<double> splat_value(const Value& value) {
  if (value->op == Op::Broadcast) return splat_value(value->operands[0]);
  if (value->op == Op::Constant && value->shape().elements() == 1) return value->get<Array>().item();
  return std::nullopt;
}

Value iota(const Type& type, int axis) { return make(Op::Iota, {}, type.shape.resolve(axis), type); }

Value replica_id() { return make(Op::ReplicaId, {}); }

Value unary(Op op, const Value& x) {
  if (!is_elementwise(op)) reject("{} is not a unary op", to_string(op));
  return make(op, {x});
}

Value binary(Op op, const Value& a, const Value& b) {
  if (!is_elementwise(op)) reject("{} is not a binary op", to_string(op));
  return make(op, {a, b});
}

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  return make(Op::Select, {condition, if_true, if_false});
}

Value convert(const Value& x, DType dtype) { return x->dtype() == dtype ? x : make(Op::Convert, {x}, {}, {dtype}); }

Value bitcast(const Value& x, DType dtype) { return x->dtype() == dtype ? x : make(Op::Bitcast, {x}, {}, {dtype}); }

Value broadcast(const Value& x, const Shape& shape, Axes axes) {
  return unless_idle(make(Op::Broadcast, {x}, std::move(axes), {.shape = shape}));
}

Value reshape(const Value& x, const Shape& shape) {
  return x->shape() == shape ? x : make(Op::Reshape, {x}, {}, {.shape = shape});
}

Value transpose(const Value& x, Axes order) {
  const Value made = make(Op::Transpose, {x}, std::move(order));
  return std::ranges::is_sorted(made->get<Axes>()) ? x : made;
}

Value reverse(const Value& x, Axes axes) {
  return axes.empty() ? x : make(Op::Reverse, {x}, ascending(std::move(axes)));
}

Value slice(const Value& x, SliceSpec spec) { return unless_idle(make(Op::Slice, {x}, std::move(spec))); }

Value slice_along(const Value& x, int axis, std::int64_t start, std::int64_t limit) {
  const Shape& shape = x->shape();
  SliceSpec spec{Sizes(shape.rank(), 0), shape.with(axis, limit).sizes(), Sizes(shape.rank(), 1)};
  spec.start[shape.resolve(axis)] = start;
  return slice(x, std::move(spec));
}

Value pad(const Value& x, PadSpec spec) { return unless_idle(make(Op::Pad, {x}, std::move(spec))); }

Value concatenate(const Values& parts, int axis) {
  if (parts.empty()) reject("there is nothing to concatenate");
  axis = parts.front()->shape().resolve(axis);
  return parts.size() == 1 ? parts.front() : make(Op::Concatenate, parts, axis);
}

Value stop_gradient(const Value& x) { return make(Op::StopGradient, {x}); }

Value alias(const Value& x) { return make(Op::Reshape, {x}, {}, x->type); }

Value dynamic_slice(const Value& x, const Values& starts, const Shape& shape) {
  return unless_idle(make(Op::DynamicSlice, joined({x}, starts), {}, {.shape = shape}));
}

Value dynamic_update_slice(const Value& x, const Value& update, const Values& starts) {
  const Value made = make(Op::DynamicUpdateSlice, joined({x, update}, starts));
  return x->shape() == update->shape() ? update : made;
}

Value gather(const Value& table, const Value& indices) { return make(Op::Gather, {table, indices}); }

Value scatter(const Value& table, const Value& indices, const Value& updates, Combine combine) {
  return make(Op::Scatter, {table, indices, updates}, combine);
}

Sorted sort(const Value& x) {
  const Values results = results_of(make(Op::Sort, {x}));
  return {results[0], results[1]};
}

Value reduce(const Value& x, Reduction reduction, Axes axes) {
  return unless_idle(make(Op::Reduce, {x}, ReduceSpec{reduction, ascending(std::move(axes))}));
}

Value cumulate(const Value& x, CumulateSpec spec) {
  spec.axis = x->shape().resolve(spec.axis);
  return make(Op::Cumulate, {x}, spec);
}

Value all_reduce(const Value& x) { return make(Op::AllReduce, {x}); }
Value reduce_scatter(const Value& x, int replicas) { return make(Op::ReduceScatter, {x}, replicas); }
Value all_gather(const Value& x, int replicas) { return make(Op::AllGather, {x}, replicas); }

Value reduce_window(const Value& x, PoolSpec spec) {
  return make(Op::ReduceWindow, {x}, completed(std::move(spec), x->shape()));
}

Value max_pool_grad(const Value& x, const Value& gradient, PoolSpec spec) {
  return make(Op::MaxPoolGrad, {x, gradient}, completed(std::move(spec), x->shape()));
}

Value dot(const Value& lhs, const Value& rhs, DotSpec spec) { return make(Op::Dot, {lhs, rhs}, spec); }

Value conv(const Value& x, const Value& kernel, ConvSpec spec) {
  return make(Op::Conv, {x, kernel}, completed(std::move(spec), x->shape()));
}

Value conv_input_grad(const Value& gradient, const Value& kernel, const Shape& input_shape, ConvSpec spec) {
  return make(Op::ConvInputGrad, {gradient, kernel}, completed(std::move(spec), input_shape), {.shape = input_shape});
}

Value conv_kernel_grad(const Value& x, const Value& gradient, const Shape& kernel_shape, ConvSpec spec) {
  return make(Op::ConvKernelGrad, {x, gradient}, completed(std::move(spec), x->shape()), {.shape = kernel_shape});
}

Values scan(const Values& operands, Body body, const ScanSpec& spec) {
  return results_of(make(Op::Scan, operands, spec, {}, {std::move(body)}));
}

Values while_loop(const Values& operands, Body condition, Body body) {
  return results_of(make(Op::While, operands, {}, {}, {std::move(condition), std::move(body)}));
}

Values cond(const Value& index, const Values& arguments, Bodies branches) {
  return results_of(make(Op::Cond, joined({index}, arguments), {}, {}, std::move(branches)));
}

Values call(const Values& operands, Body body) {
  return results_of(make(Op::Call, operands, {}, {}, {std::move(body)}));
}

Values composite(const Values& operands, CompositeSpec spec, Body plain, Body gradient) {
  Bodies bodies{std::move(plain)};
  if (gradient) bodies.push_back(std::move(gradient));
  return results_of(make(Op::Composite, operands, std::move(spec), {}, std::move(bodies)));
}

Value with_operands(const Value& value, Values operands) {
  if (operands == value->operands) return value;
  return std::make_shared<Node>(value->op, value->type, std::move(operands), value->attributes, value->bodies);
}

}  // namespace kerata::graph
