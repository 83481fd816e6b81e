#pragma once

#include "kerata/layers/random_warp.h"

namespace kerata {

// Places in images, in pixels from the top left one. Both are float32, and are broadcast to (batch, height, width).
struct ImagePoints {
  Tensor row, column;
};

// The values of `images`, (batch, height, width, channels), at `points`, which may lie between or beyond the pixels.
Tensor resample(const Tensor& images, const ImagePoints& points, const RandomWarpOptions& options);

}  // namespace kerata
