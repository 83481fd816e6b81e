#pragma once

#include "kerata/layer.h"

namespace kerata {

struct DepthwiseConv2DOptions {
  Size2D strides = 1;
  std::string padding = "valid";      ///< "valid" or "same".
  std::int64_t depth_multiplier = 1;  ///< The number of filters for each input channel.
  Size2D dilation_rate = 1;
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

/// Convolves each channel of (batch, height, width, channels) on its own.
class DepthwiseConv2D : public Layer {
 public:
  explicit DepthwiseConv2D(Size2D kernel_size, const DepthwiseConv2DOptions& options = {});
};

}  // namespace kerata
