#pragma once

#include "kerata/layers/image_options.h"

namespace kerata {

struct AutoContrastOptions {
  FactorRange value_range{0, 255};            ///< Of the pixels.
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Stretches each channel of each image over the whole value range.
class AutoContrast : public Layer {
 public:
  explicit AutoContrast(const AutoContrastOptions& options = {});
};

struct EqualizationOptions {
  FactorRange value_range{0, 255};  ///< Of the pixels.
  std::int64_t bins = 256;
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Flattens each channel's histogram, which as in Keras is that of the whole batch.
class Equalization : public Layer {
 public:
  explicit Equalization(const EqualizationOptions& options = {});
};

struct SolarizationOptions {
  FactorRange addition_factor = 0;
  FactorRange threshold_factor = 0;
  FactorRange value_range{0, 255};  ///< Of the pixels.
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Adds a share of the value range, and inverts the pixels that then reach the threshold.
class Solarization : public Layer {
 public:
  explicit Solarization(const SolarizationOptions& options = {});
};

struct AdaptiveEqualizationOptions {
  FactorRange value_range{0, 255};  ///< Of the pixels.
  double clip_limit = 4;            ///< The most that a bin may hold, in times the mean. 0 is no limit.
  Size2D tile_grid_size = 8;
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// CLAHE: flattens the histogram of each tile of each image, and blends the tiles. It acts outside training too.
class ContrastLimitedAdaptiveHistogramEqualization : public Layer {
 public:
  explicit ContrastLimitedAdaptiveHistogramEqualization(const AdaptiveEqualizationOptions& options = {});
};

}  // namespace kerata
