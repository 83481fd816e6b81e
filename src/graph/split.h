#pragma once

#include <optional>

#include "graph/node.h"

// Turns a function of a whole batch into that of one of several replicas, which together give the same results.
namespace kerata::graph {

// The name of a composite that gives its operand, and says that the first axis of that runs over a batch.
inline constexpr const char* kSplitRows = "split_rows";

// For each parameter, the axis that runs over a batch, if one does.
using BatchAxes = std::vector<std::optional<int>>;

// Replica r has this many rows of a batch, from r times as many on. Any beyond the batch's end are padding.
constexpr std::int64_t share_of(std::int64_t rows, int replicas) { return (rows + replicas - 1) / replicas; }

// A parameter with a batch axis becomes the replica's share of it, whose padding may hold anything. The other
// parameters, and all results, are whole on every replica. Composites are inlined, so no gradient can be taken of it.
Graph split_among_replicas(const Graph& whole, const BatchAxes& batch_axes, int replicas);

}  // namespace kerata::graph
