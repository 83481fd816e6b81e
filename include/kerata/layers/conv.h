#pragma once

#include "kerata/layer.h"
#include "kerata/layers/size3d.h"

namespace kerata {

/// `Size` is a number for `Conv1D`, a `Size2D` for `Conv2D` and a `Size3D` for `Conv3D`.
template <class Size>
struct ConvLayerOptions {
  Size strides = 1;
  std::string padding = "valid";              ///< "valid", "same" or, for `Conv1D`, "causal".
  std::string data_format = "channels_last";  ///< Or "channels_first".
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
  std::optional<std::int64_t> lora_rank{};  ///< See `Layer::enable_lora`.
  std::optional<double> lora_alpha{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};
using Conv1DOptions = ConvLayerOptions<std::int64_t>;
using Conv2DOptions = ConvLayerOptions<Size2D>;
using Conv3DOptions = ConvLayerOptions<Size3D>;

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

/// A convolution over (batch, depth, height, width, channels).
class Conv3D : public Layer {
 public:
  Conv3D(std::int64_t filters, Size3D kernel_size, const Conv3DOptions& options = {});
};

}  // namespace kerata
