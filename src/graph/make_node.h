#pragma once

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "core/format.h"
#include "graph/node.h"

// What the files that define ops share.
namespace kerata::graph {

inline Value make_node(Op op, Type type, Values operands, Attributes attributes = {}) {
  type.shape.elements();  // Refuses an unknown or absurd size.
  return std::make_shared<Node>(op, std::move(type), std::move(operands), std::move(attributes));
}

inline void expect_dtype(Op op, const Value& x, std::initializer_list<DType> allowed) {
  if (std::ranges::find(allowed, x->dtype()) == allowed.end()) {
    reject("{} does not take {}; cast it to {}", to_string(op), x->type, *allowed.begin());
  }
}

inline void expect_rank(Op op, const Value& x, int rank) {
  if (x->shape().rank() != rank) reject("{} expects {} axes, found shape {}", to_string(op), rank, x->shape());
}

inline void expect_type(Op op, const Value& x, const Type& type) {
  if (x->type != type) reject("{} expects {}, found {}", to_string(op), type, x->type);
}

inline void expect_ascending_axes(Op op, const Axes& axes, const Shape& shape) {
  int previous = -1;
  for (const int axis : axes) {
    if (axis <= previous || axis >= shape.rank()) {
      reject("{}: axis {} is repeated, out of order or not in shape {}", to_string(op), axis, shape);
    }
    previous = axis;
  }
}

}  // namespace kerata::graph
