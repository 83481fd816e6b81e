#pragma once

#include "kerata/layers/image_options.h"

namespace kerata {

/// Adds a share of the value range, from -1 to 1.
class RandomBrightness : public Layer {
 public:
  explicit RandomBrightness(FactorRange factor, const RandomColorOptions& options = {});
};

/// Multiplies each pixel's distance from its channel's mean by a number from `1 - lower` to `1 + upper`.
class RandomContrast : public Layer {
 public:
  explicit RandomContrast(FactorRange factor, const RandomColorOptions& options = {});
};

/// Moves colours this share of the way to gray.
class RandomColorDegeneration : public Layer {
 public:
  explicit RandomColorDegeneration(FactorRange factor, const RandomColorOptions& options = {});
};

/// Turns the hue to either side. A factor of 1 is half of the circle.
class RandomHue : public Layer {
 public:
  explicit RandomHue(FactorRange factor, const RandomColorOptions& options = {});
};

/// Multiplies the saturation by `factor / (1 - factor)`, so 0.5 changes nothing.
class RandomSaturation : public Layer {
 public:
  explicit RandomSaturation(FactorRange factor, const RandomColorOptions& options = {});
};

/// Subtracts an image from the top of the value range, with this probability.
class RandomInvert : public Layer {
 public:
  explicit RandomInvert(FactorRange factor, const RandomColorOptions& options = {});
};

/// Keeps so many of each pixel's 8 bits.
class RandomPosterization : public Layer {
 public:
  explicit RandomPosterization(FactorRange factor, const RandomColorOptions& options = {});
};

/// Blurs below 0.5, and sharpens above.
class RandomSharpness : public Layer {
 public:
  explicit RandomSharpness(FactorRange factor, const RandomColorOptions& options = {});
};

/// Takes an image's colour away, with this probability.
class RandomGrayscale : public Layer {
 public:
  explicit RandomGrayscale(double factor = 0.5, const RandomImageOptions& options = {});
};

struct RandomColorJitterOptions {
  FactorRange value_range{0, 255};  ///< Of the pixels.
  std::optional<FactorRange> brightness_factor{};
  std::optional<FactorRange> contrast_factor{};
  std::optional<FactorRange> saturation_factor{};
  std::optional<FactorRange> hue_factor{};
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// `RandomBrightness`, `RandomContrast`, `RandomSaturation` and `RandomHue`, of which those with a factor act.
class RandomColorJitter : public Layer {
 public:
  explicit RandomColorJitter(const RandomColorJitterOptions& options = {});
};

struct RandAugmentOptions {
  FactorRange value_range{0, 255};  ///< Of the pixels.
  std::int64_t num_ops = 2;
  FactorRange factor = 0.5;
  std::string interpolation = "bilinear";
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Gives each batch `num_ops` of eleven changes of shape and of colour.
class RandAugment : public Layer {
 public:
  explicit RandAugment(const RandAugmentOptions& options = {});
};

struct AugMixOptions {
  FactorRange value_range{0, 255};  ///< Of the pixels.
  std::int64_t num_chains = 3;
  std::int64_t chain_depth = 3;
  FactorRange factor = 0.3;
  double alpha = 1;     ///< Of the distributions of the shares.
  bool all_ops = true;  ///< Also those of brightness, colour, contrast and sharpness.
  std::string interpolation = "bilinear";
  std::optional<std::int64_t> seed{};
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Shape input_shape{};
  std::string name{};
};

/// Blends a batch with the results of several chains of those changes.
class AugMix : public Layer {
 public:
  explicit AugMix(const AugMixOptions& options = {});
};

}  // namespace kerata
