#pragma once

#include "kerata/tensor.h"

// Keras's rules for the type of a result, where a 64-bit type gives way to the 32-bit one.
namespace kerata::tensor {

// The type in which tensors of these two are combined.
DType promote(DType a, DType b);
// The same for tensors. A C++ number counts only if it is of a higher kind than the rest: bool, integer, float.
DType result_type(const Tensor& a, const Tensor& b);
// Undefined ones are skipped.
DType result_type(const Tensors& tensors);

// What `exp` or `mean` gives.
inline DType float_dtype(DType dtype) { return is_float(dtype) ? dtype : DType::Float32; }
// What `square` or `mod` gives.
inline DType number_dtype(DType dtype) { return dtype == DType::Bool ? DType::Int32 : dtype; }
// What `sum` or `prod` gives.
DType sum_dtype(DType dtype);
// The unsigned type of the same size.
DType bits_dtype(DType dtype);

}  // namespace kerata::tensor
