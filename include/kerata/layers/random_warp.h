#pragma once

#include "kerata/layer.h"

namespace kerata {

// In training, these move each image of (batch, height, width, channels) by an amount drawn for it.

/// The range, within -1 to 1, from which an amount is drawn. One number stands for minus that up to that.
struct FactorRange {
  FactorRange(double limit = 0) : FactorRange(-limit, limit) {}
  FactorRange(double a, double b) : lower(a < b ? a : b), upper(a < b ? b : a) {}

  double lower;
  double upper;
};

Config to_config(const FactorRange& range);
void from_config(const Config& config, FactorRange& range);

struct RandomWarpOptions {
  /// What lies beyond the edges: "reflect", "wrap", "nearest", or "constant" for `fill_value`.
  std::string fill_mode = "reflect";
  std::string interpolation = "bilinear";  ///< "bilinear" or "nearest".
  std::optional<std::int64_t> seed{};
  double fill_value = 0;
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

}  // namespace kerata
