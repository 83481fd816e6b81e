#pragma once

#include "kerata/layer.h"

namespace kerata {

struct RescalingOptions {
  double offset = 0;
  Shape input_shape{};
  std::string name{};
};

/// `x * scale + offset`.
class Rescaling : public Layer {
 public:
  explicit Rescaling(double scale, const RescalingOptions& options = {});
  /// With a scale for each index of the last axis.
  explicit Rescaling(const std::vector<double>& scale, const RescalingOptions& options = {});
};

}  // namespace kerata
