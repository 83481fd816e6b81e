#pragma once

#include "kerata/layer.h"

namespace kerata {

/// Gives its inputs as they are.
class Identity : public Layer {
 public:
  Identity() : Identity(LayerOptions{}) {}
  explicit Identity(const LayerOptions& options);
};

}  // namespace kerata
