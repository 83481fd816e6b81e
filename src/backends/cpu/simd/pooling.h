#pragma once

#include <cstdint>

#include "backends/cpu/simd/height_width.h"
#include "graph/node.h"

namespace kerata::backends::cpu::simd {

struct Pooling {
  graph::PoolSpec spec;
  HeightWidth input, output;
  std::int64_t channels;
};

// Each works on one image.
struct PoolingKernels {
  void (*pool)(const Pooling& pooling, const float* x, float* out);
  void (*max_gradient)(const Pooling& pooling, const float* x, const float* gradient, float* out);
};

PoolingKernels pooling_kernels();

}  // namespace kerata::backends::cpu::simd
