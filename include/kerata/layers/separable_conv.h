#pragma once

#include "kerata/layer.h"

namespace kerata {

/// `Size` is a number in one dimension and a `Size2D` in two.
template <class Size>
struct SeparableConvOptions {
  Size strides = 1;
  std::string padding = "valid";              ///< "valid" or "same".
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Size dilation_rate = 1;
  std::int64_t depth_multiplier = 1;  ///< The number of depthwise filters for each input channel.
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer depthwise_initializer = "glorot_uniform";
  Initializer pointwise_initializer = "glorot_uniform";
  Initializer bias_initializer = "zeros";
  Regularizer depthwise_regularizer{};
  Regularizer pointwise_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint depthwise_constraint{};
  Constraint pointwise_constraint{};
  Constraint bias_constraint{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};
using SeparableConv1DOptions = SeparableConvOptions<std::int64_t>;
using SeparableConv2DOptions = SeparableConvOptions<Size2D>;

/// A depthwise convolution of (batch, steps, channels), and then one of size 1 that mixes the channels.
class SeparableConv1D : public Layer {
 public:
  SeparableConv1D(std::int64_t filters, std::int64_t kernel_size, const SeparableConv1DOptions& options = {});
};

/// A depthwise convolution of (batch, height, width, channels), and then one of size 1 that mixes the channels.
class SeparableConv2D : public Layer {
 public:
  SeparableConv2D(std::int64_t filters, Size2D kernel_size, const SeparableConv2DOptions& options = {});
};

}  // namespace kerata
