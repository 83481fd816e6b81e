#pragma once

#include "graph/transform.h"

namespace kerata::backends {

// A run of such a graph may never end, so it can be interrupted.
inline bool holds_while(const graph::Graph& graph) {
  return graph::contains(graph, [](const graph::Node& node) { return node.op == graph::Op::While; });
}

}  // namespace kerata::backends
