#pragma once

#include "kerata/layer.h"

namespace kerata {

/// Makes each sample a vector.
class Flatten : public Layer {
 public:
  Flatten() : Flatten(LayerOptions{}) {}
  explicit Flatten(const LayerOptions& options);
};

}  // namespace kerata
