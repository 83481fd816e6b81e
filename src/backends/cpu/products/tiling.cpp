#include "backends/cpu/products/tiling.h"

namespace kerata::backends::cpu {
namespace {

std::int64_t choose_panel_depth(const Operand& lhs, std::int64_t most) {
  constexpr std::int64_t kLeastDepth = 48;
  if (lhs.patches && !lhs.transposed) {
    // A block that stays within one row of the window is contiguous in the image, and needs no copy.
    const std::int64_t run = lhs.patches->channels * (lhs.patches->dilation[1] == 1 ? lhs.patches->window[1] : 1);
    for (std::int64_t depth = std::min(most, run); depth >= kLeastDepth; --depth) {
      if (run % depth == 0) return depth;
    }
  }
  return even_piece(lhs.columns, most, 16);
}

}  // namespace

// Each tile packs its share of both operands, so large tiles pack least. Their sums then overflow the second-level
// cache, but are passed over in order, which the hardware prefetches well.
Tiling::Tiling(const Factors& factors, int threads, std::int64_t panel_width, std::int64_t elements_per_word) {
  constexpr std::int64_t kMostColumns = 1024, kMostRows = 256, kShallow = 64, kSumsPerDepth = 1024;
  constexpr std::int64_t kLeastRows = 48, kLeastPartDepth = 2048, kLeastTaskWork = 1 << 20;
  const std::int64_t rows = factors.lhs.rows, depth = factors.lhs.columns, columns = factors.rhs.columns;

  // A shallow product has little to pack, and would spend its time moving sums.
  const std::int64_t most_sums = (depth <= kShallow ? std::max<std::int64_t>(depth, 24) : 256) * kSumsPerDepth;
  tile_columns = even_piece(columns, depth <= kShallow ? 512 : kMostColumns, panel_width);
  tile_rows = even_piece(rows, std::min(kMostRows, most_sums / tile_columns), 2);
  constexpr std::int64_t kPanelFloats = 8192;  // A first-level cache.
  panel_depth = choose_panel_depth(factors.lhs, kPanelFloats / panel_width * elements_per_word);

  // A thread can make up for a slower one only if there are more tasks than threads.
  const double work = static_cast<double>(rows * columns) * static_cast<double>(depth * factors.batch);
  const double affordable = std::max(work / kLeastTaskWork, 1.0);
  const double per_thread = affordable > 1024.0 * threads ? 8 : affordable > 32.0 * threads ? 2 : 1;
  const auto wanted = static_cast<std::int64_t>(threads == 1 ? 1 : std::min(affordable, threads * per_thread));
  const auto count_tiles = [&] {
    row_tiles = divide_up(rows, tile_rows);
    column_tiles = divide_up(columns, tile_columns);
    return factors.batch * tiles();
  };

  const std::int64_t most_parts =
      depth >= 4 * std::max(rows, columns) ? std::max<std::int64_t>(depth / kLeastPartDepth, 1) : 1;
  part_depth = round_up(divide_up(depth, std::min(divide_up(wanted, count_tiles()), most_parts)), panel_depth);
  parts = divide_up(depth, part_depth);
  while (count_tiles() * parts < wanted) {
    const bool can_cut_rows = tile_rows >= kLeastRows, can_cut_columns = tile_columns > panel_width;
    if (can_cut_rows && (2 * tile_rows >= tile_columns || !can_cut_columns)) {
      tile_rows = round_up(divide_up(tile_rows, 2), 2);
    } else if (can_cut_columns) {
      tile_columns = round_up(divide_up(tile_columns, 2), panel_width);
    } else {
      break;
    }
  }
}

}  // namespace kerata::backends::cpu
