#pragma once

#include "kerata/layer.h"

namespace kerata {

struct GlobalPoolingOptions {
  std::string data_format = "channels_last";  ///< Or "channels_first".
  bool keepdims = false;                      ///< Keeps the pooled axes, with size 1.
  Shape input_shape{};
  std::string name{};
};

/// The maximum over the steps of (batch, steps, channels).
class GlobalMaxPooling1D : public Layer {
 public:
  GlobalMaxPooling1D() : GlobalMaxPooling1D(GlobalPoolingOptions{}) {}
  explicit GlobalMaxPooling1D(const GlobalPoolingOptions& options);
};

/// The maximum over the height and width of (batch, height, width, channels).
class GlobalMaxPooling2D : public Layer {
 public:
  GlobalMaxPooling2D() : GlobalMaxPooling2D(GlobalPoolingOptions{}) {}
  explicit GlobalMaxPooling2D(const GlobalPoolingOptions& options);
};

/// The maximum over the spatial axes of (batch, depth, height, width, channels).
class GlobalMaxPooling3D : public Layer {
 public:
  GlobalMaxPooling3D() : GlobalMaxPooling3D(GlobalPoolingOptions{}) {}
  explicit GlobalMaxPooling3D(const GlobalPoolingOptions& options);
};

/// The mean over the steps of (batch, steps, channels) that the mask keeps; 0 if it keeps none.
class GlobalAveragePooling1D : public Layer {
 public:
  GlobalAveragePooling1D() : GlobalAveragePooling1D(GlobalPoolingOptions{}) {}
  explicit GlobalAveragePooling1D(const GlobalPoolingOptions& options);
};

/// The mean over the height and width of (batch, height, width, channels).
class GlobalAveragePooling2D : public Layer {
 public:
  GlobalAveragePooling2D() : GlobalAveragePooling2D(GlobalPoolingOptions{}) {}
  explicit GlobalAveragePooling2D(const GlobalPoolingOptions& options);
};

/// The mean over the spatial axes of (batch, depth, height, width, channels).
class GlobalAveragePooling3D : public Layer {
 public:
  GlobalAveragePooling3D() : GlobalAveragePooling3D(GlobalPoolingOptions{}) {}
  explicit GlobalAveragePooling3D(const GlobalPoolingOptions& options);
};

}  // namespace kerata
