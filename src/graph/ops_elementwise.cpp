#include "graph/make_node.h"
#include "graph/ops.h"

namespace kerata::graph {

Value parameter(Type type) { return make_node(Op::Parameter, std::move(type), {}); }

Value constant(Array array) {
  if (!array.defined()) reject("the array is undefined: it was never given a shape or values");
  Type type{array.dtype(), array.shape()};
  return make_node(Op::Constant, std::move(type), {}, std::move(array));
}

Value splat(double value, const Type& type) {
  return broadcast(constant(Array::scalar(value, type.dtype)), type.shape, {});
}

std::optional<double> splat_value(const Value& value) {
  if (value->op == Op::Broadcast) return splat_value(value->operands[0]);
  if (value->op == Op::Constant && value->shape().elements() == 1) return value->get<Array>().item();
  return std::nullopt;
}

Value iota(const Type& type, int axis) {
  if (type.dtype == DType::Bool) reject("iota cannot count in bool");
  return make_node(Op::Iota, type, {}, type.shape.resolve(axis));
}

Value replica_id() { return make_node(Op::ReplicaId, {DType::UInt32, {}}, {}); }

Value unary(Op op, const Value& x) {
  if (!is_unary(op)) reject("{} is not a unary op", to_string(op));
  if (op == Op::Not) {
    expect_dtype(op, x, {DType::Bool});
  } else if (op == Op::Negate || op == Op::Abs || op == Op::Sign) {
    expect_dtype(op, x, {DType::Float32, DType::Int32});
  } else {
    expect_dtype(op, x, {DType::Float32});
  }
  return make_node(op, x->type, {x});
}

Value binary(Op op, const Value& a, const Value& b) {
  expect_type(op, b, a->type);
  if (is_comparison(op)) return make_node(op, {DType::Bool, a->shape()}, {a, b});
  if (!is_binary(op)) reject("{} is not a binary op", to_string(op));
  if (op == Op::And || op == Op::Or || op == Op::Xor) {
    expect_dtype(op, a, {DType::Bool, DType::Int32, DType::UInt32});
  } else if (op == Op::ShiftRight) {
    expect_dtype(op, a, {DType::UInt32});
  } else if (op == Op::Power) {
    expect_dtype(op, a, {DType::Float32});
  } else {
    expect_dtype(op, a, {DType::Float32, DType::Int32, DType::UInt32});
  }
  return make_node(op, a->type, {a, b});
}

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  expect_type(Op::Select, condition, {DType::Bool, if_true->shape()});
  expect_type(Op::Select, if_false, if_true->type);
  return make_node(Op::Select, if_true->type, {condition, if_true, if_false});
}

Value convert(const Value& x, DType dtype) {
  return x->dtype() == dtype ? x : make_node(Op::Convert, {dtype, x->shape()}, {x});
}

}  // namespace kerata::graph
