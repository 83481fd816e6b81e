#pragma once

#include "graph/node.h"

namespace kerata::graph {

// Reverse-mode differentiation. Given the gradient with respect to each of `outputs`, returns the gradient with respect
// to each of `inputs`: zeros for one that no output depends on.
Values backpropagate(const Values& outputs, const Values& output_gradients, const Values& inputs);

}  // namespace kerata::graph
