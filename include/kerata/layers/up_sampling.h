#pragma once

#include "kerata/layer.h"

namespace kerata {

struct UpSampling2DOptions {
  std::string interpolation = "nearest";  ///< "nearest" or "bilinear".
  Shape input_shape{};
  std::string name{};
};

/// Makes each image of (batch, height, width, channels) `size` times as high and wide.
class UpSampling2D : public Layer {
 public:
  UpSampling2D() : UpSampling2D(2) {}
  explicit UpSampling2D(Size2D size, const UpSampling2DOptions& options = {});
};

}  // namespace kerata
