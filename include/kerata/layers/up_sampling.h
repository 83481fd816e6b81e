#pragma once

#include "kerata/layers/data_format_options.h"
#include "kerata/layers/size3d.h"

namespace kerata {

/// Repeats each step of (batch, steps, channels) `size` times.
class UpSampling1D : public Layer {
 public:
  UpSampling1D() : UpSampling1D(2) {}
  explicit UpSampling1D(std::int64_t size, const LayerOptions& options = {});
};

struct UpSampling2DOptions {
  std::string data_format = "channels_last";  ///< Or "channels_first".
  std::string interpolation = "nearest";      ///< Or "bilinear", "bicubic", "lanczos3" or "lanczos5".
  Shape input_shape{};
  std::string name{};
};

/// Makes each image of (batch, height, width, channels) `size` times as high and wide.
class UpSampling2D : public Layer {
 public:
  UpSampling2D() : UpSampling2D(2) {}
  explicit UpSampling2D(Size2D size, const UpSampling2DOptions& options = {});
};

/// Repeats each element of (batch, depth, height, width, channels) `size` times along the three spatial axes.
class UpSampling3D : public Layer {
 public:
  UpSampling3D() : UpSampling3D(2) {}
  explicit UpSampling3D(Size3D size, const DataFormatOptions& options = {});
};

}  // namespace kerata
