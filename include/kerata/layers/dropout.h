#pragma once

#include "kerata/layer.h"

namespace kerata {

struct DropoutOptions {
  /// The shape of the mask, which is broadcast: `{kAnySize, 1, kAnySize}` drops the same features at every step.
  Shape noise_shape{};
  std::optional<std::int64_t> seed{};
  Shape input_shape{};
  std::string name{};
};

/// In training, sets each element to 0 with probability `rate`, and divides the others by `1 - rate`.
class Dropout : public Layer {
 public:
  explicit Dropout(double rate, const DropoutOptions& options = {});
};

/// The dropout for "selu" activations: in training, it sets each element to their lowest value with probability `rate`,
/// below 1, and then scales and shifts all, so that a mean of 0 and a variance of 1 stay as they are.
class AlphaDropout : public Layer {
 public:
  explicit AlphaDropout(double rate, const DropoutOptions& options = {});
};

struct GaussianDropoutOptions {
  std::optional<std::int64_t> seed{};
  Shape input_shape{};
  std::string name{};
};

/// In training, multiplies by normal noise with mean 1 and variance `rate / (1 - rate)`. `rate` is below 1.
class GaussianDropout : public Layer {
 public:
  explicit GaussianDropout(double rate, const GaussianDropoutOptions& options = {});
};

struct SpatialDropoutOptions {
  std::string data_format = "channels_last";  ///< Or, in two and three dimensions, "channels_first".
  std::optional<std::int64_t> seed{};
  Shape input_shape{};
  std::string name{};
};

/// `Dropout` of whole channels of (batch, steps, channels).
class SpatialDropout1D : public Layer {
 public:
  explicit SpatialDropout1D(double rate, const SpatialDropoutOptions& options = {});
};

/// `Dropout` of whole channels of (batch, height, width, channels).
class SpatialDropout2D : public Layer {
 public:
  explicit SpatialDropout2D(double rate, const SpatialDropoutOptions& options = {});
};

/// `Dropout` of whole channels of (batch, depth, height, width, channels).
class SpatialDropout3D : public Layer {
 public:
  explicit SpatialDropout3D(double rate, const SpatialDropoutOptions& options = {});
};

}  // namespace kerata
