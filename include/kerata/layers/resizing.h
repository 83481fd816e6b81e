#pragma once

#include "kerata/layers/image_options.h"

namespace kerata {

struct ResizingOptions {
  std::string interpolation = "bilinear";  ///< Or "nearest", "bicubic", "lanczos3" or "lanczos5".
  bool crop_to_aspect_ratio = false;
  bool pad_to_aspect_ratio = false;  ///< With `fill_value`.
  double fill_value = 0;
  bool antialias = false;
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Brings images to one size.
class Resizing : public Layer {
 public:
  Resizing(std::int64_t height, std::int64_t width, const ResizingOptions& options = {});
};

struct CenterCropOptions {
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Cuts out the middle. Of a smaller image it takes the largest middle part of that aspect, and enlarges it.
class CenterCrop : public Layer {
 public:
  CenterCrop(std::int64_t height, std::int64_t width, const CenterCropOptions& options = {});
};

using RandomCropOptions = RandomImageOptions;

/// In training, cuts out a part whose place is drawn once for the batch. Otherwise it resizes the largest middle part
/// of that aspect.
class RandomCrop : public Layer {
 public:
  RandomCrop(std::int64_t height, std::int64_t width, const RandomCropOptions& options = {});
};

}  // namespace kerata
