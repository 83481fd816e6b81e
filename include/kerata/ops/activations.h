#pragma once

#include "kerata/tensor.h"

namespace kerata {

Tensor relu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
/// `log(1 + exp(x))`, with no overflow.
Tensor softplus(const Tensor& x);
Tensor softmax(const Tensor& x, int axis = -1);
Tensor log_softmax(const Tensor& x, int axis = -1);
/// Float32, with a new last axis. As in Keras, a number that is out of range gives zeros, so -1 can mean "none".
Tensor one_hot(const Tensor& labels, std::int64_t classes);

}  // namespace kerata
