#pragma once

#include <gtest/gtest.h>

#include "graph/node.h"

namespace kerata::test {

// On the same parameters: the gradient of a seeded random weighting of the float results, for each float parameter.
graph::Graph gradient_graph(const graph::Graph& graph);

// Checks gradient_graph() at `arguments`, in double, on a seeded sample of each float parameter's elements. At a kink,
// such as ReLU's at 0, any value between the two one-sided slopes is right. A stop_gradient() outside scans is held
// constant.
::testing::AssertionResult gradients_match_finite_differences(const graph::Graph& graph, const Arrays& arguments);

}  // namespace kerata::test
