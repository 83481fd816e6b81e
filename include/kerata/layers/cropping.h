#pragma once

#include "kerata/layers/data_format_options.h"
#include "kerata/layers/margins.h"

namespace kerata {

/// Cuts steps off the ends of (batch, steps, channels).
class Cropping1D : public Layer {
 public:
  Cropping1D() : Cropping1D(1) {}
  explicit Cropping1D(const Margins1D& cropping, const LayerOptions& options = {});
};

/// Cuts the edges off each image of (batch, height, width, channels).
class Cropping2D : public Layer {
 public:
  Cropping2D() : Cropping2D(0) {}
  explicit Cropping2D(const Margins& cropping, const DataFormatOptions& options = {});
};

/// Cuts the faces off each volume of (batch, depth, height, width, channels).
class Cropping3D : public Layer {
 public:
  Cropping3D() : Cropping3D(1) {}
  explicit Cropping3D(const Margins3D& cropping, const DataFormatOptions& options = {});
};

}  // namespace kerata
