#pragma once

#include <limits>

namespace kerata::backends::cpu::simd {

// What a layer does to its sums last, while they are in registers.
struct Finish {
  const float* residual = nullptr;  // If set, it is laid out as the result, and added.
  float low = -std::numeric_limits<float>::infinity(), high = std::numeric_limits<float>::infinity();
};

}  // namespace kerata::backends::cpu::simd
