#pragma once

#include "kerata/layers/data_format_options.h"
#include "kerata/layers/size3d.h"

namespace kerata {

/// Cuts (batch, steps, channels) into `output_size` equal parts, and gives the maximum of the elements that each
/// touches.
class AdaptiveMaxPooling1D : public Layer {
 public:
  explicit AdaptiveMaxPooling1D(std::int64_t output_size, const DataFormatOptions& options = {});
};

/// Cuts (batch, height, width, channels) into `output_size` equal parts, and gives the maximum of the elements that
/// each touches.
class AdaptiveMaxPooling2D : public Layer {
 public:
  explicit AdaptiveMaxPooling2D(Size2D output_size, const DataFormatOptions& options = {});
};

/// Cuts (batch, depth, height, width, channels) into `output_size` equal parts, and gives the maximum of the elements
/// that each touches.
class AdaptiveMaxPooling3D : public Layer {
 public:
  explicit AdaptiveMaxPooling3D(Size3D output_size, const DataFormatOptions& options = {});
};

/// Cuts (batch, steps, channels) into `output_size` equal parts, and gives the mean of the elements that each touches.
class AdaptiveAveragePooling1D : public Layer {
 public:
  explicit AdaptiveAveragePooling1D(std::int64_t output_size, const DataFormatOptions& options = {});
};

/// Cuts (batch, height, width, channels) into `output_size` equal parts, and gives the mean of the elements that each
/// touches.
class AdaptiveAveragePooling2D : public Layer {
 public:
  explicit AdaptiveAveragePooling2D(Size2D output_size, const DataFormatOptions& options = {});
};

/// Cuts (batch, depth, height, width, channels) into `output_size` equal parts, and gives the mean of the elements that
/// each touches.
class AdaptiveAveragePooling3D : public Layer {
 public:
  explicit AdaptiveAveragePooling3D(Size3D output_size, const DataFormatOptions& options = {});
};

}  // namespace kerata
