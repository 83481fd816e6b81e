#pragma once

#include "kerata/layer.h"

namespace kerata {

/// Turns (batch, features) into (batch, `n`, features).
class RepeatVector : public Layer {
 public:
  explicit RepeatVector(std::int64_t n, const LayerOptions& options = {});
};

}  // namespace kerata
