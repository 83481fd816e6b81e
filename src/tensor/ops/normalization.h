#pragma once

#include "kerata/ops/normalization.h"
#include "kerata/tensor.h"

namespace kerata {

// What Keras adds to keep clear of log(0) and of division by 0.
inline constexpr double kKerasEpsilon = 1e-7;

namespace tensor {

// `square(x - mean)`, of float32, for a caller that averages it just as it averaged `x` to get `mean`. The gradients
// that would reach `mean` then cancel, and leaving them out saves a pass over `x`.
Tensor squared_deviations(const Tensor& x, const Tensor& mean);

// The mean and the variance of each feature along `axis`, over the elements of all replicas where `counted` holds. That
// has the rank of `x`, and is broadcast to it.
Moments batch_moments(const Tensor& x, const Tensor& counted, int axis);

}  // namespace tensor
}  // namespace kerata
