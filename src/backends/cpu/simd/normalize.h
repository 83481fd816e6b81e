#pragma once

#include <cstdint>

namespace kerata::backends::cpu::simd {

// Each row, less its mean if there is an offset, over its root mean square. `out` may be `rows`.
struct RowNormalization {
  const float* rows;
  float* out;
  std::int64_t height, width;
  const float *scale, *offset;
  float epsilon;
};

using NormalizeRows = void (*)(const RowNormalization& normalization);

NormalizeRows row_normalizer();

}  // namespace kerata::backends::cpu::simd
