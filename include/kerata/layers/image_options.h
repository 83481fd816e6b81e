#pragma once

#include "kerata/layer.h"

namespace kerata {

// The image layers take a batch of images. All but those that resize, `AutoContrast` and CLAHE act only in training.

/// The range from which an amount is drawn. One number stands for minus that, or the least that is allowed, up to that.
struct FactorRange {
  FactorRange(double limit = 0) : FactorRange(0 - limit, limit) {}
  FactorRange(double a, double b) : lower(a < b ? a : b), upper(a < b ? b : a) {}

  double lower;
  double upper;
};

Config to_config(const FactorRange& range);
void from_config(const Config& config, FactorRange& range);

struct RandomColorOptions {
  FactorRange value_range{0, 255};  ///< Of the pixels.
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

struct RandomImageOptions {
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

}  // namespace kerata
