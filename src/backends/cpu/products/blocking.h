#pragma once

#include "backends/cpu/products/operand.h"

namespace kerata::backends::cpu {

// How a direct product is cut up. Its result is cut into tiles and its depth into parts, whose sums are added at the
// end. A part is multiplied a block of the depth at a time: that much of the right operand stays in the second-level
// cache, while the tile's rows pass by in strips.
struct Blocking {
  // A `fixed` right operand is packed once for many runs.
  Blocking(const Factors& factors, int threads, bool fixed);

  bool packs_lhs = false;  // Each strip of a transposed left operand is turned, so that its rows are contiguous.
  bool packs_rhs = false;
  std::int64_t tile_rows = 0, tile_columns = 0, part_depth = 0, block_depth = 0, strip_rows = 0;
  std::int64_t row_tiles = 1, column_tiles = 1, parts = 1;
  std::int64_t blocks = 1, strips = 1;  // Of a part, and of a tile.
};

}  // namespace kerata::backends::cpu
