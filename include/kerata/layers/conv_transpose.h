#pragma once

#include "kerata/layer.h"

namespace kerata {

struct Conv2DTransposeOptions {
  Size2D strides = 1;
  std::string padding = "valid";  ///< "valid" or "same".
  /// Rows and columns added at the bottom and the right, fewer than the strides.
  std::optional<Size2D> output_padding{};
  Size2D dilation_rate = 1;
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

/// The transpose of a `Conv2D`, whose strides make (batch, height, width, channels) larger.
class Conv2DTranspose : public Layer {
 public:
  Conv2DTranspose(std::int64_t filters, Size2D kernel_size, const Conv2DTransposeOptions& options = {});
};

}  // namespace kerata
