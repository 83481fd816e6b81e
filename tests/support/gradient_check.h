#pragma once

#include <gtest/gtest.h>

#include "check/ops/gradient_graph.h"
#include "support/testing.h"

namespace kerata::test {

// Checks gradient_graph() at `arguments`, in double, on a seeded sample of each float parameter's elements. At a kink,
// such as ReLU's at 0, any value between the two one-sided slopes is right. A stop_gradient() outside scans is held
// constant.
::testing::AssertionResult gradients_match_finite_differences(const graph::Graph& graph, const Arrays& arguments);

}  // namespace kerata::test
