#pragma once

#include "kerata/tensor.h"

namespace kerata {

/// The matrix product over the last two axes; the others are broadcast.
Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace kerata
