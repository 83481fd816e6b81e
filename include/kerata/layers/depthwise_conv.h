#pragma once

#include "kerata/layer.h"

namespace kerata {

/// `Size` is a number in one dimension and a `Size2D` in two.
template <class Size>
struct DepthwiseConvOptions {
  Size strides = 1;
  std::string padding = "valid";              ///< "valid" or "same".
  std::int64_t depth_multiplier = 1;          ///< The number of filters for each input channel.
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Size dilation_rate = 1;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer depthwise_initializer = "glorot_uniform";
  Initializer bias_initializer = "zeros";
  Regularizer depthwise_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint depthwise_constraint{};
  Constraint bias_constraint{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};
using DepthwiseConv1DOptions = DepthwiseConvOptions<std::int64_t>;
using DepthwiseConv2DOptions = DepthwiseConvOptions<Size2D>;

/// Convolves each channel of (batch, steps, channels) on its own.
class DepthwiseConv1D : public Layer {
 public:
  explicit DepthwiseConv1D(std::int64_t kernel_size, const DepthwiseConv1DOptions& options = {});
};

/// Convolves each channel of (batch, height, width, channels) on its own.
class DepthwiseConv2D : public Layer {
 public:
  explicit DepthwiseConv2D(Size2D kernel_size, const DepthwiseConv2DOptions& options = {});
};

}  // namespace kerata
