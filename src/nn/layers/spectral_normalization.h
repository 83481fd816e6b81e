#pragma once

#include "kerata/layer.h"

namespace kerata {

// The wrapped layer's weight that a SpectralNormalization divides, which Keras also counts as the wrapper's own first.
// Undefined for any other layer.
Weight normalized_kernel(const Layer& layer);

}  // namespace kerata
