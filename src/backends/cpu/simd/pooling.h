#pragma once

#include <cstdint>

#include "backends/cpu/simd/height_width.h"

namespace kerata::backends::cpu::simd {

struct Pooling {
  HeightWidth input, output, window, stride, pad;
  std::int64_t channels;
};

// The windows of some rows of one image's output.
struct WindowRows {
  const float* image;
  std::int64_t begin, end;
};

struct PoolingKernels {
  using Pool = void (*)(const Pooling& pooling, const WindowRows& rows, float* out);

  Pool max, sum;
  // `gradient` is that of these windows. `out` holds the image's rows from `first_row` on.
  void (*add_max_gradient)(const Pooling& pooling, const WindowRows& rows, const float* gradient, float* out,
                           std::int64_t first_row);
};

PoolingKernels pooling_kernels();

}  // namespace kerata::backends::cpu::simd
