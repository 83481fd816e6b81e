#pragma once

#include "kerata/layer.h"

namespace kerata {

/// Applies one layer, or a model, to each step of (batch, steps, ...).
class TimeDistributed : public Layer {
 public:
  explicit TimeDistributed(const Layer& layer, const LayerOptions& options = {});
};

}  // namespace kerata
