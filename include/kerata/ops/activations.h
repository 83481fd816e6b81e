#pragma once

#include "kerata/ops/axis_list.h"
#include "kerata/tensor.h"

/// Integers give float32, but in `relu`, `hard_tanh` and `threshold`. At a corner the gradient is JAX's.
namespace kerata {

Tensor relu(const Tensor& x);
/// `relu`, capped at 6.
Tensor relu6(const Tensor& x);
Tensor leaky_relu(const Tensor& x, double negative_slope = 0.2);
/// `alpha * (exp(x) - 1)` below 0.
Tensor elu(const Tensor& x, double alpha = 1);
/// `alpha * (exp(x / alpha) - 1)` below 0.
Tensor celu(const Tensor& x, double alpha = 1);
/// `elu`, scaled so that it keeps a mean of 0 and a variance of 1.
Tensor selu(const Tensor& x);
/// By default through `tanh`. The layers' activation "gelu" is the exact form.
Tensor gelu(const Tensor& x, bool approximate = true);

Tensor sigmoid(const Tensor& x);
Tensor log_sigmoid(const Tensor& x);
/// A straight line from 0 at -3 to 1 at 3.
Tensor hard_sigmoid(const Tensor& x);
/// A straight line from 0 at -1 to 1 at 1.
Tensor sparse_sigmoid(const Tensor& x);
/// `x * sigmoid(x)`, under both of its names.
Tensor silu(const Tensor& x);
Tensor swish(const Tensor& x);
/// `x * hard_sigmoid(x)`, under both of its names.
Tensor hard_silu(const Tensor& x);
Tensor hard_swish(const Tensor& x);
/// The first half along `axis`, times the sigmoid of the second.
Tensor glu(const Tensor& x, int axis = -1);

/// `log(1 + exp(x))`, with no overflow.
Tensor softplus(const Tensor& x);
/// `(x + sqrt(x * x + b)) / 2`.
Tensor squareplus(const Tensor& x, double b = 4);
/// `relu`, with a parabola between -1 and 1.
Tensor sparse_plus(const Tensor& x);
/// `x / (abs(x) + 1)`.
Tensor softsign(const Tensor& x);
/// `x`, kept between -1 and 1.
Tensor hard_tanh(const Tensor& x);

/// `x - tanh(x)`.
Tensor tanh_shrink(const Tensor& x);
/// `x`, moved towards 0 by at most `threshold`.
Tensor soft_shrink(const Tensor& x, double threshold = 0.5);
/// `x`, or 0 where it is within `threshold` of 0.
Tensor hard_shrink(const Tensor& x, double threshold = 0.5);
/// `x` where it is above `threshold`, and `default_value` elsewhere.
Tensor threshold(const Tensor& x, const Tensor& threshold, const Tensor& default_value);

/// Over several axes, all their elements together add up to 1.
Tensor softmax(const Tensor& x, const AxisList& axis = -1);
Tensor log_softmax(const Tensor& x, const AxisList& axis = -1);
/// The probabilities that are nearest to `x`. Small scores get exactly 0.
Tensor sparsemax(const Tensor& x, int axis = -1);

}  // namespace kerata
