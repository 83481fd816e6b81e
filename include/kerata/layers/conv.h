#pragma once

#include "kerata/layer.h"

namespace kerata {

/// `Size` is a number for `Conv1D` and a `Size2D` for `Conv2D`.
template <class Size>
struct ConvLayerOptions {
  Size strides = 1;
  std::string padding = "valid";  ///< "valid", "same" or, for `Conv1D`, "causal".
  Size dilation_rate = 1;
  std::int64_t groups = 1;  ///< Splits the channels and the filters into this many separate convolutions.
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = "glorot_uniform";
  Initializer bias_initializer = "zeros";
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};
using Conv1DOptions = ConvLayerOptions<std::int64_t>;
using Conv2DOptions = ConvLayerOptions<Size2D>;

/// A convolution over (batch, steps, channels).
class Conv1D : public Layer {
 public:
  Conv1D(std::int64_t filters, std::int64_t kernel_size, const Conv1DOptions& options = {});
};

/// A convolution over (batch, height, width, channels).
class Conv2D : public Layer {
 public:
  Conv2D(std::int64_t filters, Size2D kernel_size, const Conv2DOptions& options = {});
};

}  // namespace kerata
