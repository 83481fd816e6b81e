#pragma once

#include "kerata/layer.h"
#include "kerata/layers/size3d.h"

namespace kerata {

/// `Size` is a number in one dimension, a `Size2D` in two and a `Size3D` in three.
template <class Size>
struct ConvTransposeLayerOptions {
  Size strides = 1;
  std::string padding = "valid";  ///< "valid" or "same".
  /// Elements added at the end of each axis, fewer than its stride.
  std::optional<Size> output_padding{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Size dilation_rate = 1;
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
using Conv1DTransposeOptions = ConvTransposeLayerOptions<std::int64_t>;
using Conv2DTransposeOptions = ConvTransposeLayerOptions<Size2D>;
using Conv3DTransposeOptions = ConvTransposeLayerOptions<Size3D>;

/// The transpose of a `Conv1D`, whose strides make (batch, steps, channels) larger.
class Conv1DTranspose : public Layer {
 public:
  Conv1DTranspose(std::int64_t filters, std::int64_t kernel_size, const Conv1DTransposeOptions& options = {});
};

/// The transpose of a `Conv2D`, whose strides make (batch, height, width, channels) larger.
class Conv2DTranspose : public Layer {
 public:
  Conv2DTranspose(std::int64_t filters, Size2D kernel_size, const Conv2DTransposeOptions& options = {});
};

/// The transpose of a `Conv3D`, whose strides make (batch, depth, height, width, channels) larger.
class Conv3DTranspose : public Layer {
 public:
  Conv3DTranspose(std::int64_t filters, Size3D kernel_size, const Conv3DTransposeOptions& options = {});
};

}  // namespace kerata
