#pragma once

#include "kerata/layer.h"

namespace kerata {

/// `Size` is a number in one dimension and a `Size2D` in two.
template <class Size>
struct PoolingOptions {
  std::optional<Size> strides{};  ///< By default the pool's size.
  std::string padding = "valid";  ///< "valid" or "same".
  Shape input_shape{};
  std::string name{};
};
using Pooling1DOptions = PoolingOptions<std::int64_t>;
using Pooling2DOptions = PoolingOptions<Size2D>;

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

}  // namespace kerata
