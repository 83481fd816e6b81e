#pragma once

#include <cstddef>
#include <cstdint>
#include "backends/cpu/simd/finish.h"

namespace kerata::backends::cpu::simd {

// Rows times a stretch of one panel of packed weights. Both are made of 32-bit words: a float, or four 8-bit numbers,
// which are unsigned in the rows and signed in the panel. A row comes in segments, such as the taps of a window.
struct PackedProduct {
  std::int64_t height = 0, width = 0;  // The panel is that wide, rounded up to whole vectors.
  const float* const* rows = nullptr;  // For each segment, where it starts in each row.
  std::int64_t segments = 0;
  std::int64_t first = 0, depth = 0;  // The words to take of each segment.
  const float* panel = nullptr;

  const float* start = nullptr;  // What each column's sum starts from. If null, they go on from `partials`.
  float* partials = nullptr;     // A row of the panel's width for each row.
  float* out = nullptr;          // If null, the sums go to `partials`, unfinished.
  const std::int64_t* out_offsets = nullptr;
  const float *scale = nullptr, *bias = nullptr;  // They make floats of the sums of 8-bit numbers.
  Finish finish;
  bool fetches_out = false;  // For a result that is not in the cache.

  // So many words after the stretch are fetched meanwhile, evenly: they are the next stretch.
  std::int64_t words_ahead = 0;
};

// A float x stands for the byte x * factor + zero, rounded and clamped.
struct Quantizer {
  float factor = 1, zero = 0;
};

struct PackedProducts {
  std::int64_t lanes, panel_width;
  void (*multiply)(const PackedProduct& product);
  // The magnitudes of two weights that share half a word must add up to at most 128, or AVX2's sums saturate.
  void (*multiply_bytes)(const PackedProduct& product);
  // Each row becomes whole words.
  void (*quantize)(const float* rows, std::int64_t height, std::int64_t width, Quantizer quantizer, float* words);
};

PackedProducts packed_products();

}  // namespace kerata::backends::cpu::simd
