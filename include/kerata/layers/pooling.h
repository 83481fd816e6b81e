#pragma once

#include "kerata/layer.h"
#include "kerata/layers/size3d.h"

namespace kerata {

/// `Size` is a number in one dimension, a `Size2D` in two and a `Size3D` in three.
template <class Size>
struct PoolingOptions {
  std::optional<Size> strides{};              ///< By default the pool's size.
  std::string padding = "valid";              ///< "valid" or "same".
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};
using Pooling1DOptions = PoolingOptions<std::int64_t>;
using Pooling2DOptions = PoolingOptions<Size2D>;
using Pooling3DOptions = PoolingOptions<Size3D>;

/// The maximum of each window of (batch, steps, channels).
class MaxPooling1D : public Layer {
 public:
  MaxPooling1D() : MaxPooling1D(2) {}
  explicit MaxPooling1D(std::int64_t pool_size, const Pooling1DOptions& options = {});
};

/// The maximum of each window of (batch, height, width, channels).
class MaxPooling2D : public Layer {
 public:
  MaxPooling2D() : MaxPooling2D(2) {}
  explicit MaxPooling2D(Size2D pool_size, const Pooling2DOptions& options = {});
};

/// The maximum of each window of (batch, depth, height, width, channels).
class MaxPooling3D : public Layer {
 public:
  MaxPooling3D() : MaxPooling3D(2) {}
  explicit MaxPooling3D(Size3D pool_size, const Pooling3DOptions& options = {});
};

/// The mean of each window of (batch, steps, channels), padding left out.
class AveragePooling1D : public Layer {
 public:
  explicit AveragePooling1D(std::int64_t pool_size, const Pooling1DOptions& options = {});
};

/// The mean of each window of (batch, height, width, channels), padding left out.
class AveragePooling2D : public Layer {
 public:
  explicit AveragePooling2D(Size2D pool_size, const Pooling2DOptions& options = {});
};

/// The mean of each window of (batch, depth, height, width, channels), padding left out.
class AveragePooling3D : public Layer {
 public:
  explicit AveragePooling3D(Size3D pool_size, const Pooling3DOptions& options = {});
};

}  // namespace kerata
