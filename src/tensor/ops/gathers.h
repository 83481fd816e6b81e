#pragma once

#include "graph/fields.h"
#include "kerata/tensor.h"

// Gathers and scatters that check no index, but clamp it into range.
namespace kerata::tensor {

Tensor take_clamped(const Tensor& x, const Tensor& indices, int axis = 0);
Tensor take_along_clamped(const Tensor& x, const Tensor& indices, int axis);

// As graph::scatter, for any type. `updates` are broadcast, and converted to the table's type.
Tensor scatter_clamped(const Tensor& table, const Tensor& indices, const Tensor& updates, graph::Combine combine);

// The row-major position in `sizes` of one index for each axis. These are broadcast, and they are checked.
Tensor checked_position(const Tensors& indices, const Shape& sizes);

}  // namespace kerata::tensor
