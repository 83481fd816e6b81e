#pragma once

#include "backends/cpu/products/operand.h"

namespace kerata::backends::cpu {

// How a product is cut into tasks: its result into tiles, and its depth into parts whose sums are added at the end.
struct Tiling {
  Tiling(const Factors& factors, int threads, std::int64_t panel_width, std::int64_t elements_per_word);

  std::int64_t tiles() const { return row_tiles * column_tiles; }

  std::int64_t tile_rows, tile_columns, row_tiles, column_tiles;
  std::int64_t panel_depth;
  std::int64_t part_depth, parts;
};

}  // namespace kerata::backends::cpu
