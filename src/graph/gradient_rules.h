#pragma once

#include "graph/node.h"

namespace kerata::graph {

// The gradient with respect to operand `index` of `y`, given the gradient `g` with respect to `y`. Null if it is zero.
// Where a function has a corner, the rule is JAX's, since Keras on JAX is the reference.
Value operand_gradient(const Value& y, const Value& g, std::size_t index);

// The same for all the `wanted` operands of a Scan at once. `result_gradients` are null where they are zero.
Values scan_gradients(const Value& loop, const Values& result_gradients, const std::vector<bool>& wanted);

}  // namespace kerata::graph
