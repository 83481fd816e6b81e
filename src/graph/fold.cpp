#include "graph/fold.h"

#include <algorithm>
#include <cmath>

#include "graph/ops.h"

namespace kerata::graph {
namespace {

bool is_splat_of(const Value& value, double number) { return splat_value(value) == number; }

// Only ops that every backend rounds alike are worked out here.
std::optional<double> evaluate_on_splats(const Value& value) {
  std::vector<double> in;
  for (const Value& operand : value->operands) {
    const auto number = splat_value(operand);
    if (!number) return std::nullopt;
    in.push_back(*number);
  }
  switch (value->op) {
    case Op::Not: return value->dtype() == DType::Bool ? std::optional<double>(in[0] == 0) : std::nullopt;
    case Op::Equal: return in[0] == in[1];
    case Op::NotEqual: return in[0] != in[1];
    case Op::Less: return in[0] < in[1];
    case Op::LessEqual: return in[0] <= in[1];
    case Op::Convert: return Array::scalar(in[0], value->operands[0]->dtype()).astype(value->dtype()).item();
    default: break;
  }
  if (value->dtype() != DType::Float32) return std::nullopt;
  switch (value->op) {
    case Op::Negate: return -in[0];
    case Op::Sqrt: return std::sqrt(in[0]);
    case Op::Add: return in[0] + in[1];
    case Op::Subtract: return in[0] - in[1];
    case Op::Multiply: return in[0] * in[1];
    case Op::Divide: return in[0] / in[1];
    default: return std::nullopt;
  }
}

// The operand that an op with a neutral or constant operand passes through, if any.
Value passed_through(const Value& value) {
  const Values& in = value->operands;
  const auto other_than = [&](double neutral) {
    return is_splat_of(in[1], neutral) ? in[0] : is_splat_of(in[0], neutral) ? in[1] : nullptr;
  };
  switch (value->op) {
    case Op::Add:
    case Op::Or:
    case Op::Xor: return other_than(0);
    case Op::Multiply: return other_than(1);
    case Op::And: return value->dtype() == DType::Bool ? other_than(1) : nullptr;
    case Op::Subtract: return is_splat_of(in[1], 0) ? in[0] : nullptr;
    case Op::Divide:
    case Op::Power: return is_splat_of(in[1], 1) ? in[0] : nullptr;
    case Op::Negate:
    case Op::Not: return in[0]->op == value->op ? in[0]->operands[0] : nullptr;
    case Op::Select: return is_splat_of(in[0], 1) || in[1] == in[2] ? in[1] : is_splat_of(in[0], 0) ? in[2] : nullptr;
    default: return nullptr;
  }
}

// op(broadcast(a), broadcast(b)) is broadcast(op(a, b)), which is less work.
Value compute_before_broadcast(const Value& value) {
  const Node* widest = nullptr;
  for (const Value& operand : value->operands) {
    if (operand->op != Op::Broadcast) return value;
    if (widest == nullptr || operand->get<Axes>().size() > widest->get<Axes>().size()) widest = operand.get();
  }
  const Shape& narrow = widest->operands[0]->shape();
  Values operands;
  for (const Value& operand : value->operands) {
    const Axes& axes = operand->get<Axes>();
    if (!axes.empty() && axes != widest->get<Axes>()) return value;
    operands.push_back(axes.empty() ? broadcast(operand->operands[0], narrow, {}) : operand->operands[0]);
  }
  const Value computed = std::make_shared<Node>(value->op, Type{value->dtype(), narrow}, operands, Attributes{});
  return fold(broadcast(fold(computed), value->shape(), widest->get<Axes>()));
}

// The one axis that a Pad lengthens, if it does so only at the ends.
std::optional<int> padded_axis(const Value& value) {
  if (value->op != Op::Pad) return std::nullopt;
  const auto& spec = value->get<PadSpec>();
  std::optional<int> found;
  for (int axis = 0; axis < value->shape().rank(); ++axis) {
    const bool padded = spec.low[axis] + spec.high[axis] > 0;
    if (spec.interior[axis] > 0 || (padded && found)) return std::nullopt;
    if (padded) found = axis;
  }
  return found;
}

// Collects the terms of a sum of at most a few Pads. False if it is anything else.
bool collect_pads(const Value& value, Values& pads, int depth = 8) {
  if (value->op == Op::Add && depth > 0) {
    return collect_pads(value->operands[0], pads, depth - 1) && collect_pads(value->operands[1], pads, depth - 1);
  }
  pads.push_back(value);
  return padded_axis(value) && padded_axis(value) == padded_axis(pads.front());
}

// The gradient of a split is the sum of its parts, each padded to the whole. They are joined instead.
Value join_padded_parts(const Value& sum) {
  Values pads;
  if (!collect_pads(sum, pads)) return nullptr;
  const int axis = padded_axis(pads.front()).value_or(0);
  const auto start = [&](const Value& pad) { return pad->get<PadSpec>().low[axis]; };
  std::ranges::sort(pads, {}, start);
  Values parts;
  std::int64_t filled = 0;
  for (const Value& pad : pads) {
    if (start(pad) != filled) return nullptr;
    filled += parts.emplace_back(pad->operands[0])->shape()[axis];
  }
  return filled == sum->shape()[axis] ? concatenate(parts, axis) : nullptr;
}

Value fold_elementwise(const Value& value) {
  if (const auto number = evaluate_on_splats(value)) return splat(*number, value->type);
  if (Value operand = passed_through(value)) return operand;
  if (Value joined = value->op == Op::Add ? join_padded_parts(value) : nullptr) return joined;
  return compute_before_broadcast(value);
}

// outer[inner[i]] for each i.
Axes compose(const Axes& outer, Axes inner) {
  for (int& axis : inner) axis = outer[axis];
  return inner;
}

Value fold_movement(const Value& value) {
  const Value& x = value->operands[0];
  if (x->op == Op::Broadcast && x->get<Axes>().empty()) return broadcast(x->operands[0], value->shape(), {});
  if (value->op == Op::Reshape && x->shape().rank() == 0) return broadcast(x, value->shape(), {});
  if (value->op == Op::Reshape) return reshape(x->op == Op::Reshape ? x->operands[0] : x, value->shape());
  if (x->op != value->op) return value;
  if (value->op == Op::Broadcast) {
    return broadcast(x->operands[0], value->shape(), compose(value->get<Axes>(), x->get<Axes>()));
  }
  if (value->op == Op::Transpose) return transpose(x->operands[0], compose(x->get<Axes>(), value->get<Axes>()));
  return value;
}

Value fold_transposes_into_dot(const Value& value) {
  const auto untransposed = [](const Value& x, bool& flag) {
    const bool swaps = x->op == Op::Transpose && (x->get<Axes>() == Axes{1, 0} || x->get<Axes>() == Axes{0, 2, 1});
    flag ^= swaps;
    return swaps ? x->operands[0] : x;
  };
  DotSpec spec = value->get<DotSpec>();
  const Value lhs = untransposed(value->operands[0], spec.transpose_lhs);
  const Value rhs = untransposed(value->operands[1], spec.transpose_rhs);
  return spec == value->get<DotSpec>() ? value : dot(lhs, rhs, spec);
}

}  // namespace

Value fold(const Value& value) {
  if (is_elementwise(value->op)) return fold_elementwise(value);
  switch (value->op) {
    case Op::StopGradient: return value->operands[0];
    case Op::Broadcast:
    case Op::Reshape:
    case Op::Transpose:
    case Op::Reverse:
    case Op::Slice:
    case Op::DynamicSlice:
    case Op::Gather: return fold_movement(value);
    case Op::Dot: return fold_transposes_into_dot(value);
    case Op::Reduce:
      return value->shape().elements() == value->operands[0]->shape().elements() && value->shape().elements() > 0
                 ? fold(reshape(value->operands[0], value->shape()))
                 : value;
    default: return value;
  }
}

}  // namespace kerata::graph
