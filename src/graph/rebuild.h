#pragma once

#include <functional>

#include "graph/node_map.h"

// The one walk behind every transformation of a graph.
namespace kerata::graph {

using Bindings = NodeMap<Value>;

Bindings bindings(const Values& from, const Values& to);

// Gives what stands for `value` on these new operands. For a node with several results that is either one such node, or
// a value for each result.
using Builder = std::function<Values(const Value& value, Values operands)>;

// Rebuilds `roots` from the leaves up. A node that is bound is replaced, and one older than `since` is left as it is.
Values rebuild(const Values& roots, Bindings bound, const Builder& build, Serial since = 0);

}  // namespace kerata::graph
