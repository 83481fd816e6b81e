#pragma once

#include <cstdint>

// One tap of a convolution whose groups are so narrow that a vector holds two or more. Nothing beyond the operands is
// touched, and no group's numbers meet another's.
namespace kerata::backends::cpu::simd {

// Pixels whose channels are `groups` groups of `depth`, and rows whose elements are `groups` groups of `width`.
struct GroupedPixels {
  std::int64_t count = 0, groups = 0, depth = 0, width = 0;
  const float* first = nullptr;
  const std::int32_t* offsets = nullptr;
};

struct NarrowGroups {
  // Adds each pixel times `depth` rows of weights to its row of `sums`.
  void (*convolve)(const GroupedPixels& pixels, const float* weights, std::int64_t stride, float* sums,
                   const std::int32_t* sum_offsets);
  // Adds each pixel times its row of `gradient` to `depth` rows of `sums`. The rows of both are `stride` apart.
  void (*correlate)(const GroupedPixels& pixels, const float* gradient, std::int64_t stride, float* sums);
};

NarrowGroups narrow_groups();

}  // namespace kerata::backends::cpu::simd
