#pragma once

#include "graph/node.h"

namespace kerata::graph {

// The name of a composite whose gradient a user wrote.
inline constexpr const char* kCustomGradient = "custom_gradient";

// A computation on one replica's share of a batch.
struct BatchGraph {
  std::int64_t rows = 0;
  Values inputs;  // The parameters whose first axis runs over the rows.
  Value valid;    // A bool parameter of that kind, which is false for a row of padding. May be null.

  Values per_row;  // Results whose first axis runs over the rows.
  Values sums;     // Results that the replicas add up.
  Values shared;   // Results that all replicas must agree on.
};

// Whether a result could change with the padding, or with the way that the batch is split among replicas. The two
// graphs are one computation, traced for different numbers of rows, so that a size which was used as a number shows.
// Rows may meet in a sum that `valid` keeps the padding out of. Whatever else is not proved harmless counts as mixing.
bool mixes_rows(const BatchGraph& first, const BatchGraph& second);

}  // namespace kerata::graph
