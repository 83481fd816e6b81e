#pragma once

#include "kerata/layers/data_format_options.h"
#include "kerata/layers/margins.h"

namespace kerata {

/// Adds steps of zeros at the ends of (batch, steps, channels).
class ZeroPadding1D : public Layer {
 public:
  ZeroPadding1D() : ZeroPadding1D(1) {}
  explicit ZeroPadding1D(const Margins1D& padding, const DataFormatOptions& options = {});
};

/// Surrounds each image of (batch, height, width, channels) with zeros.
class ZeroPadding2D : public Layer {
 public:
  ZeroPadding2D() : ZeroPadding2D(1) {}
  explicit ZeroPadding2D(const Margins& padding, const DataFormatOptions& options = {});
  template <std::same_as<LayerOptions> Options>  // A template, so that options in braces mean the other constructor.
  ZeroPadding2D(const Margins& padding, const Options& options)
      : ZeroPadding2D(padding, DataFormatOptions::channels_last(options)) {}
};

/// Surrounds each volume of (batch, depth, height, width, channels) with zeros.
class ZeroPadding3D : public Layer {
 public:
  ZeroPadding3D() : ZeroPadding3D(1) {}
  explicit ZeroPadding3D(const Margins3D& padding, const DataFormatOptions& options = {});
};

}  // namespace kerata
