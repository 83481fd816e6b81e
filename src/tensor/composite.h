#pragma once

#include <functional>

#include "graph/fields.h"
#include "kerata/tensor.h"

namespace kerata::tensor {

using PlainForm = std::function<Tensors(const Tensors& operands)>;
// Gives the gradient of each operand from that of each result. One that is left undefined is zero.
using OwnGradient = std::function<Tensors(const Tensors& operands, const Tensors& results, const Tensors& gradients)>;

// `plain(operands)`, as one node that a backend can recognise by its name. Masks and logits do not pass in or out.
// An outer tensor that either function uses becomes a further operand, so a named composite should use none.
Tensors composite(graph::CompositeSpec spec, const Tensors& operands, const PlainForm& plain,
                  const OwnGradient& gradient = nullptr);

}  // namespace kerata::tensor
