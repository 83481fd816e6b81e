#pragma once

#include "graph/node.h"

namespace kerata::graph {

// A cheaper expression for `value`, whose operands are folded already, or `value` itself.
Value fold(const Value& value);

}  // namespace kerata::graph
