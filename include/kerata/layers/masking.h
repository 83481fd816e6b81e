#pragma once

#include "kerata/layer.h"

namespace kerata {

/// Masks the steps at which every feature equals `mask_value`, and sets them to 0.
class Masking : public Layer {
 public:
  Masking() : Masking(0.0) {}
  explicit Masking(double mask_value, const LayerOptions& options = {});
};

}  // namespace kerata
