#pragma once

#include "kerata/layer.h"

namespace kerata {

/// Layers in a row, as one layer that is no model.
class Pipeline : public Layer {
 public:
  explicit Pipeline(std::vector<Layer> layers, const LayerOptions& options = {});
};

}  // namespace kerata
