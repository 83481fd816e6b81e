#pragma once

#include "kerata/layer.h"

namespace kerata {

struct RMSNormalizationOptions {
  Axes axis{-1};  ///< As in Keras, `scale` has their sizes but is lined up with the last axes.
  double epsilon = 1e-6;
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// `scale * x / sqrt(mean(square(x)) + epsilon)`, with the mean along `axis` and a learned `scale`.
class RMSNormalization : public Layer {
 public:
  RMSNormalization() : RMSNormalization(RMSNormalizationOptions{}) {}
  explicit RMSNormalization(const RMSNormalizationOptions& options);
};

}  // namespace kerata
