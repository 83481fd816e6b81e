#pragma once

#include "kerata/layer.h"

namespace kerata {

/// Reorders the axes of each sample. They count from 1, so `Permute({2, 1})` swaps the first two.
class Permute : public Layer {
 public:
  explicit Permute(const Axes& dims, const LayerOptions& options = {});
};

}  // namespace kerata
