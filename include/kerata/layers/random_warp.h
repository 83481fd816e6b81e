#pragma once

#include "kerata/layer.h"
#include "kerata/layers/image_options.h"

namespace kerata {

// In training, these move each image of (batch, height, width, channels) by an amount drawn for it.

struct RandomWarpOptions {
  /// What lies beyond the edges: "reflect", "wrap", "nearest", or "constant" for `fill_value`.
  std::string fill_mode = "reflect";
  std::string interpolation = "bilinear";  ///< "bilinear" or "nearest".
  std::optional<std::int64_t> seed{};
  double fill_value = 0;
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Shifts images down and to the right, by fractions of their height and width.
class RandomTranslation : public Layer {
 public:
  RandomTranslation(FactorRange height_factor, FactorRange width_factor, const RandomWarpOptions& options = {});
};

/// Turns images counterclockwise about their centre, by a fraction of a whole turn.
class RandomRotation : public Layer {
 public:
  explicit RandomRotation(FactorRange factor, const RandomWarpOptions& options = {});
};

/// Zooms about the centre: out for a positive factor, and in for a negative one.
class RandomZoom : public Layer {
 public:
  /// Keeps the aspect ratio.
  explicit RandomZoom(FactorRange factor, const RandomWarpOptions& options = {});
  /// The same. Without it, `RandomZoom({a, b})` could also mean a copy of `RandomZoom(a, b)`.
  explicit RandomZoom(const double (&range)[2]) : RandomZoom(FactorRange(range[0], range[1])) {}
  RandomZoom(FactorRange height_factor, FactorRange width_factor, const RandomWarpOptions& options = {});
};

/// Slants images to either side, along their width and along their height.
class RandomShear : public Layer {
 public:
  RandomShear(FactorRange x_factor, FactorRange y_factor, const RandomWarpOptions& options = {});
};

}  // namespace kerata
