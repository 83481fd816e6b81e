#pragma once

#include "kerata/tensor.h"

namespace kerata {

Tensor full(const Shape& shape, double value, DType dtype = DType::Float32);
Tensor zeros(const Shape& shape, DType dtype = DType::Float32);
Tensor ones(const Shape& shape, DType dtype = DType::Float32);
/// Each element is its index along `axis`.
Tensor iota(const Shape& shape, int axis, DType dtype = DType::Int32);
/// The numbers from 0 to `count - 1`.
Tensor arange(std::int64_t count, DType dtype = DType::Int32);
/// Float32, with a new last axis. As in Keras, a number that is out of range gives zeros, so -1 can mean "none".
Tensor one_hot(const Tensor& labels, std::int64_t classes);

}  // namespace kerata
