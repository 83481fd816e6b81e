#pragma once

#include "kerata/tensor.h"

namespace kerata {

// What Keras adds to keep clear of log(0) and of division by 0.
inline constexpr double kKerasEpsilon = 1e-7;

namespace tensor {

// `square(x - mean)`, of float32, for a caller that averages it just as it averaged `x` to get `mean`. The gradients
// that would reach `mean` then cancel, and leaving them out saves a pass over `x`.
Tensor squared_deviations(const Tensor& x, const Tensor& mean);

}  // namespace tensor
}  // namespace kerata
