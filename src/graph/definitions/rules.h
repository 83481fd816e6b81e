#pragma once

#include <algorithm>
#include <initializer_list>

#include "core/format.h"
#include "graph/definition.h"
#include "graph/gradient.h"
#include "graph/ops.h"

// What the definitions of ops share.
namespace kerata::graph::definitions {

inline const Shape& operand_shape(const Node& node, std::size_t operand = 0) { return node.operands[operand]->shape(); }

inline void expect_dtype(const Node& node, const Value& x, std::initializer_list<DType> allowed) {
  if (std::ranges::find(allowed, x->dtype()) == allowed.end()) {
    reject("{} does not take {}; cast it to {}", to_string(node.op), x->type, *allowed.begin());
  }
}

inline void expect_numbers(const Node& node, const Value& x) {
  expect_dtype(node, x, {DType::Float32, DType::Int32, DType::UInt32});
}

inline void expect_rank(const Node& node, const Shape& shape, std::size_t rank) {
  if (shape.sizes().size() != rank) reject("{} expects {} axes, found shape {}", to_string(node.op), rank, shape);
}

inline void expect_type(const Node& node, const Value& x, const Type& type) {
  if (x->type != type) reject("{} expects {}, found {}", to_string(node.op), type, x->type);
}

inline void expect_ascending_axes(const Node& node, const Axes& axes, const Shape& shape) {
  int previous = -1;
  for (const int axis : axes) {
    if (axis <= previous || axis >= shape.rank()) {
      reject("{}: axis {} is repeated, out of order or not in shape {}", to_string(node.op), axis, shape);
    }
    previous = axis;
  }
}

inline bool along_any_axis(const Node& /*node*/, int /*axis*/) { return true; }
inline bool along_the_first_axis(const Node& /*node*/, int axis) { return axis == 0; }

// `number` in each element, with the type of `x`.
inline Value like(const Value& x, double number) { return splat(number, x->type); }
inline Value equal(const Value& a, const Value& b) { return binary(Op::Equal, a, b); }
inline Value kept_where(const Value& condition, const Value& x) { return select(condition, x, like(x, 0)); }
inline Value count_of(const Value& flags) { return convert(flags, DType::Float32); }

// The gradients of a Scan's operands.
Values reversed_scan(const Value& loop, const Values& result_gradients, const Wanted& wanted);

}  // namespace kerata::graph::definitions
