#pragma once

#include "graph/node.h"

namespace kerata::graph {

// Reverse-mode differentiation. Given the gradient with respect to each of `outputs`, returns the gradient with respect
// to each of `inputs`: zeros for one that no output depends on. Gradients are float32, also those of narrower floats.
Values backpropagate(const Values& outputs, const Values& output_gradients, const Values& inputs);

// Which parameters of `body` a gradient can reach from the results whose `result_gradients` are not null. In a loop it
// goes on from each of the first `carries` parameters to the result in that place.
std::vector<bool> reached_parameters(const Graph& body, const Values& result_gradients, int carries = 0);

Type gradient_type(const Value& x);
Value zero_gradient(const Value& x);

}  // namespace kerata::graph
