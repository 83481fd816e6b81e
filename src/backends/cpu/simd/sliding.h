#pragma once

#include <array>

#include "backends/cpu/simd/thin.h"

namespace kerata::backends::cpu::simd {

inline constexpr std::int64_t kMostSlidingPixels = 96;

// Pixels of a row whose window is three columns wide, and moves on by one: pixel p reads columns p to p + 2. Each tap
// keeps a register, and each column is loaded once. The side with few channels, if there is one, has a single channel.
struct SlidingRun {
  std::array<Tap, 3> rows;        // The source at column `begin`, and the weights of the window's left column.
  std::int64_t pixels, channels;  // At least two pixels.
  std::int64_t begin, end;        // The columns that are no padding. At most two are on either side.
  std::int64_t weights_step;      // From one column of the window to the next.
};

// Their meanings are those of ThinKernels, and their functions are by height, less one.
struct SlidingKernels {
  using Convolve = void (*)(const SlidingRun& run, const float* weights, float* target, PacedFetches& fetches);
  using Correlate = void (*)(const SlidingRun& run, const float* target, float* weights, PacedFetches& fetches);

  std::int64_t channel_unit;  // The channels must be a multiple of this.
  std::array<Convolve, 3> convolve_depthwise, expand, contract;
  std::array<Correlate, 3> correlate_depthwise, correlate_expanded;
};

SlidingKernels sliding_kernels();

}  // namespace kerata::backends::cpu::simd
