#pragma once

#include "kerata/layer.h"

namespace kerata {

/// Gives each sample another shape. One size may be -1, to be worked out.
class Reshape : public Layer {
 public:
  explicit Reshape(const Shape& target_shape, const LayerOptions& options = {});
};

}  // namespace kerata
