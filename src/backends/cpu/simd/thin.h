#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/simd/paced_fetch.h"

namespace kerata::backends::cpu::simd {

// One term of the first target pixel of a run: where its source is, and where its row of weights starts.
struct Tap {
  const float* source;
  std::int64_t weights;
};

// Target pixels that have the same taps. The steps are the floats from one pixel to the next.
struct TapRun {
  std::span<const Tap> taps;
  std::int64_t pixels, source_step, target_step;
  std::int64_t wide, thin;  // The channels of the side that has more, and of the other if it has few.
};

// A row of weights has `wide` elements. Nothing beyond the operands is touched.
struct ThinKernels {
  using Convolve = void (*)(const TapRun& run, const float* weights, float* target, PacedFetches& fetches);
  // Adds the products of each tap's sources with the targets to that tap's row of `weights`.
  using Correlate = void (*)(const TapRun& run, const float* target, float* weights, PacedFetches& fetches);

  Convolve convolve_depthwise;  // A tap's source is a pixel, and each channel keeps to itself.
  Convolve expand;              // A tap's source is one number, for all channels.
  Convolve contract;            // A tap's source is a pixel, and has a row of weights for each of the few targets.
  Correlate correlate_depthwise, correlate_expanded;
};

ThinKernels thin_kernels();

}  // namespace kerata::backends::cpu::simd
