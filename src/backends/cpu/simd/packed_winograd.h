#pragma once

#include <cstdint>
#include "backends/cpu/simd/finish.h"

namespace kerata::backends::cpu::simd {

// Winograd's transforms for packed weights. A transformed square has a row of channels for each of its places, which
// are `place_stride` apart and are read and written in whole vectors.

// The pixels that one tile is computed from. Those outside the ranges are padding.
struct TilePixels {
  const float* corner;
  std::int64_t row_stride, column_stride, channels;
  std::int64_t first_row, end_row, first_column, end_column;
};

// Some of the filters of one tile's results. Positions count elements from `out`.
struct TileResults {
  float* out;
  std::int64_t corner, row_stride, column_stride;
  std::int64_t rows, columns, filters;
  const float* bias;
  Finish finish;
};

struct TileTransforms {
  void (*of_pixels)(const TilePixels& pixels, float* square, std::int64_t place_stride);
  // The taps of one channel, as an image of filters.
  void (*of_taps)(const float* taps, std::int64_t tap_stride, std::int64_t filters, float* square,
                  std::int64_t place_stride);
  void (*to_results)(const float* square, std::int64_t place_stride, const TileResults& results);
};

// For tiles of 2 or 4 results a side. If `is_line`, a tile and a window are one row high.
TileTransforms tile_transforms(int size, bool is_line);

}  // namespace kerata::backends::cpu::simd
