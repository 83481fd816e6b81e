#pragma once

#include <functional>

#include "graph/node.h"
#include "kerata/tensor.h"
#include "tensor/promotion.h"

// What the files that define tensor operations share.
namespace kerata::tensor {

// The tensor for the node that `body` builds.
Tensor build(const std::function<graph::Value()>& body);

// Inside build(): the node for `x`, converted, and broadcast as NumPy does. A C++ number must fit the type.
graph::Value node(const Tensor& x);
graph::Value node(const Tensor& x, DType dtype);
graph::Value node(const Tensor& x, DType dtype, const Shape& shape);

Shape broadcast_shapes(const Shape& a, const Shape& b);

// The graph computes in 32 bits. This gives `x` in such a type, after it is rounded or wrapped to `dtype`.
Tensor widen(const Tensor& x, DType dtype);
inline Tensor widen(const Tensor& x) { return widen(x, x.dtype()); }

// One op of the graph, on operands of `dtype` that are widened for it. The result has that type too.
Tensor apply_unary(graph::Op op, const Tensor& x, DType dtype);
Tensor apply_binary(graph::Op op, const Tensor& a, const Tensor& b, DType dtype);

using UnaryFormula = std::function<Tensor(const Tensor&)>;
using BinaryFormula = std::function<Tensor(const Tensor&, const Tensor&)>;

// The same for several ops, whose result is then rounded or wrapped only once.
Tensor computed_in(DType dtype, const Tensor& a, const Tensor& b, const BinaryFormula& formula);
// The same in the operands' float type. As in Keras's functions of floats, a C++ number counts as 32 bits here.
Tensor in_float32(const Tensor& x, const UnaryFormula& formula);
Tensor in_float32(const Tensor& a, const Tensor& b, const BinaryFormula& formula);

// Scalars that no element of the type is below, or above.
Tensor lowest(DType dtype);
Tensor highest(DType dtype);

// The same bits, as another type of the same size. Neither is bool.
Tensor bitcast(const Tensor& x, DType dtype);

}  // namespace kerata::tensor
