#pragma once

#include "graph/node_map.h"
#include "graph/splitting/rules.h"

namespace kerata::graph::splitting {

// Follows the layouts of the parameters through a graph, whose only composites are marks of a batch. Gives each node a
// way that takes an operand as it lies, or else the whole one.
NodeMap<Way> propagate(const Graph& graph, const Layouts& parameters);

// The layouts of what a node's bodies take and give, from those of its operands and results.
Way inside_bodies(const Node& node, Way outside);
// The reverse.
Way outside_bodies(const Node& node, Way inside);

}  // namespace kerata::graph::splitting
