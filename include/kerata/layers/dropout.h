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

struct SpatialDropoutOptions {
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

}  // namespace kerata
