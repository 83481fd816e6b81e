#pragma once

#include "kerata/tensor.h"

// Keras's rules for the type of a result. Kerata's own operations widen bool and uint8 to int32; Keras keeps them.
namespace kerata {

// The type in which Keras combines tensors of these two.
DType promoted(DType a, DType b);
// The same for any number of tensors.
DType promoted(const Tensors& tensors);
// `x` in this type. Integers wrap around where they do not fit.
Tensor wrapped(const Tensor& x, DType dtype);

}  // namespace kerata
