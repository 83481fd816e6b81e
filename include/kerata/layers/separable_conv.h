#pragma once

#include "kerata/layer.h"

namespace kerata {

struct SeparableConv2DOptions {
  Size2D strides = 1;
  std::string padding = "valid";  ///< "valid" or "same".
  Size2D dilation_rate = 1;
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

/// A depthwise convolution of (batch, height, width, channels), and then a 1x1 convolution that mixes the channels.
class SeparableConv2D : public Layer {
 public:
  SeparableConv2D(std::int64_t filters, Size2D kernel_size, const SeparableConv2DOptions& options = {});
};

}  // namespace kerata
