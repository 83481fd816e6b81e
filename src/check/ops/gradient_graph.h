#pragma once

#include "graph/node.h"

namespace kerata::check {

// On the same parameters: the gradient of a seeded random weighting of the float results, for each float parameter.
graph::Graph gradient_graph(const graph::Graph& graph);

// The values and the weights that it takes.
graph::Values floats_among(graph::Values values);
Array result_weights(const graph::Values& results, std::size_t index);

}  // namespace kerata::check
