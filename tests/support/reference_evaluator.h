#pragma once

#include <vector>

#include "graph/node.h"

// What every graph means, in the plainest loops: the yardstick for the backends and for the gradients.
namespace kerata::test {

// Computes each op in double and rounds its result to the op's type.
Arrays evaluate_reference(const graph::Graph& graph, const Arrays& arguments);
// The same on several replicas at once. The arguments and the results are by replica.
std::vector<Arrays> evaluate_reference_replicas(const graph::Graph& graph, const std::vector<Arrays>& arguments);

// An array's elements in row-major order. A double holds any element of any dtype exactly.
using Doubles = std::vector<double>;

Doubles to_doubles(const Array& array);
// Never rounds to float32, so that finite differences are sharp.
std::vector<Doubles> evaluate_in_double(const graph::Graph& graph, const std::vector<Doubles>& arguments);

}  // namespace kerata::test
