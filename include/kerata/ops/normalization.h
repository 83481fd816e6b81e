#pragma once

#include <optional>

#include "kerata/ops/axis_list.h"
#include "kerata/tensor.h"

/// An `epsilon` that is not given is Keras's 1e-7.
namespace kerata {

struct Moments {
  Tensor mean, variance;
};

/// With `synchronized`, over the elements of all replicas.
Moments moments(const Tensor& x, const AxisList& axes, bool keepdims = false, bool synchronized = false);

/// `x` over its norm of that `order`, or over `epsilon` if that is larger.
Tensor normalize(const Tensor& x, const AxisList& axis = -1, int order = 2, std::optional<double> epsilon = {});

/// `(x - mean) / sqrt(variance + epsilon) * scale + offset`. Each of the four is a vector along `axis`.
Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance, int axis,
                           const Tensor& offset = {}, const Tensor& scale = {}, double epsilon = 1e-3);

/// Gives `x` a mean of `beta` and a deviation of `gamma` along `axis`. These two have the sizes of those axes, or the
/// rank of `x`. With `rms_scaling` the mean is not taken off, and `beta` is not used.
Tensor layer_normalization(const Tensor& x, const Tensor& gamma = {}, const Tensor& beta = {},
                           const AxisList& axis = -1, std::optional<double> epsilon = {}, bool rms_scaling = false);

/// `x` over its root mean square along `axis`, times `scale`, which is broadcast.
Tensor rms_normalization(const Tensor& x, const Tensor& scale = {}, const AxisList& axis = -1,
                         std::optional<double> epsilon = {});

}  // namespace kerata
