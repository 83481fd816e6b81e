#pragma once

#include "kerata/ops.h"

namespace kerata {

// What to multiply numbers up to `largest` by, so that the sum of their squares stays finite. It is a power of two,
// which rounds nothing, and 1 for all but huge numbers.
inline Tensor scale_for_norm(const Tensor& largest) { return where(largest > 0x1p40, 0x1p-80, 1.0); }

}  // namespace kerata
