#pragma once

#include <optional>

#include "graph/node.h"

// Rewrites that must know all who read a value. They give `results` or their equals.
namespace kerata::backends::cpu {

graph::Values with_slices_as_padding(const graph::Values& results);

// These see composites before any is inlined.
graph::Values without_unread_bias_gradients(const graph::Values& results);
// With a count of threads it applies where it is faster on that many, and otherwise wherever it can.
graph::Values with_dense_crossentropies(const graph::Values& results, std::optional<int> threads);

}  // namespace kerata::backends::cpu
