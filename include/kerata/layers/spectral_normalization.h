#pragma once

#include "kerata/layer.h"

namespace kerata {

struct SpectralNormalizationOptions {
  int power_iterations = 1;  ///< How often a training step refines its estimate of the singular value.
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// Wraps a layer that has a kernel or embeddings. Each call in training first divides that weight, in place, by its
/// largest singular value.
class SpectralNormalization : public Layer {
 public:
  explicit SpectralNormalization(const Layer& layer, const SpectralNormalizationOptions& options = {});
};

}  // namespace kerata
