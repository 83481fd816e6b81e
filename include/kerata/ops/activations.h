#pragma once

#include "kerata/tensor.h"

namespace kerata {

Tensor relu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
/// `log(1 + exp(x))`, with no overflow.
Tensor softplus(const Tensor& x);
Tensor softmax(const Tensor& x, int axis = -1);
Tensor log_softmax(const Tensor& x, int axis = -1);

}  // namespace kerata
