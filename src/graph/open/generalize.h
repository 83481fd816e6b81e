#pragma once

#include "graph/open/open_graph.h"

namespace kerata::graph {

// A function, traced at these open sizes.
struct Sample {
  Sizes sizes;
  Graph graph;
};

// The graph that gives each of the samples at its sizes. Throws an InputError that names an op at which they differ in
// more than numbers that follow from the sizes.
OpenGraph generalize(const std::vector<Sample>& samples);

// Whether two simplified graphs are the same but for the rounding of scalars.
bool are_alike(const Graph& a, const Graph& b);

}  // namespace kerata::graph
