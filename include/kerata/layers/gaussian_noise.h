#pragma once

#include "kerata/layer.h"

namespace kerata {

struct GaussianNoiseOptions {
  std::optional<std::int64_t> seed{};
  Shape input_shape{};
  std::string name{};
};

/// In training, adds normal noise with mean 0 and a `stddev` from 0 to 1.
class GaussianNoise : public Layer {
 public:
  explicit GaussianNoise(double stddev, const GaussianNoiseOptions& options = {});
};

}  // namespace kerata
