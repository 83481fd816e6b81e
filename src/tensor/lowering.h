#pragma once

#include <functional>

#include "graph/node.h"
#include "kerata/tensor.h"

// What the files that define tensor operations share.
namespace kerata::tensor {

// The tensor for the node that `body` builds; outside a trace, it is computed at once.
Tensor build(const std::function<graph::Value()>& body);

// Inside build(): the node for `x`, converted, and broadcast as NumPy does.
graph::Value node(const Tensor& x);
graph::Value node(const Tensor& x, DType dtype);
graph::Value node(const Tensor& x, DType dtype, const Shape& shape);

Shape broadcast_shapes(const Shape& a, const Shape& b);
// The type in which two tensors are compared or selected.
DType common_dtype(const Tensor& a, const Tensor& b);
// The type in which numbers of this type are added.
DType arithmetic_dtype(DType dtype);

}  // namespace kerata::tensor
