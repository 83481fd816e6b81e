#pragma once

#include "graph/node_map.h"
#include "graph/shard.h"

namespace kerata::graph::sharding {

// The nodes whose values may differ between the replicas.
NodeSet varying_nodes(const Graph& step, std::size_t common_parameters);

// Whether a part of the node can be computed from that part of its operands.
inline bool keeps_places(const Node& node) { return is_elementwise(node.op) || node.op == Op::Reshape; }

// Keras's optimizers skip an update by a branch. Both sides are computed instead, so that they can be in parts.
Graph without_update_branches(const Graph& step, std::size_t common_parameters);

std::vector<bool> variables_to_shard(const Graph& step, const StepParameters& parameters, const NodeSet& varying,
                                     Sharding sharding);

}  // namespace kerata::graph::sharding
