#pragma once

#include "kerata/layer.h"

namespace kerata {

struct UnitNormalizationOptions {
  Axes axis{-1};
  Shape input_shape{};
  std::string name{};
};

/// Scales each sample to a Euclidean length of 1 along `axis`.
class UnitNormalization : public Layer {
 public:
  UnitNormalization() : UnitNormalization(UnitNormalizationOptions{}) {}
  explicit UnitNormalization(const UnitNormalizationOptions& options);
};

}  // namespace kerata
