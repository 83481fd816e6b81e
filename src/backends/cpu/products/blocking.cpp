#include "backends/cpu/products/blocking.h"

#include <bit>
#include <limits>

#include "backends/cpu/simd/direct.h"

namespace kerata::backends::cpu {
namespace {

// So much of the right operand is in use at once if it is read where it lies, and so much if it is packed.
constexpr std::int64_t kResidentFloats = 16 * 1024;
constexpr std::int64_t kPackedFloats = 64 * 1024;
constexpr std::int64_t kMostTileSums = 128 * 1024;
constexpr std::int64_t kDeepBlock = 256;
constexpr std::int64_t kFewRowsBlock = 128;
constexpr std::int64_t kLeastRowsTurned = 48;
constexpr std::int64_t kLeastColumnsToTurn = 96;
constexpr std::int64_t kStripSums = 4096;
constexpr std::int64_t kTurnedStrip = 48;
constexpr std::int64_t kOneBlock = 1024;
constexpr std::int64_t kMostTileColumns = 1024;

bool repays_packing_rhs(const Factors& factors, const simd::Direct& direct) {
  const auto& [lhs, rhs, batch] = factors;
  const bool is_one_panel = rhs.stride == rhs.columns && rhs.columns <= std::max(direct.pass_width, 3 * direct.lanes);
  // Both operands of a small weight's gradient fit the first-level cache as they lie.
  const bool is_small_gradient = lhs.transposed && lhs.rows <= 96 && rhs.stride <= 128;
  return rhs.transposed ||
         (!is_small_gradient && !is_one_panel && lhs.rows >= (lhs.transposed ? kLeastRowsTurned : simd::kDirectRows));
}

std::int64_t choose_block_depth(const Factors& factors, bool packs_rhs, std::int64_t lanes) {
  const auto& [lhs, rhs, batch] = factors;
  const std::int64_t depth = lhs.columns, wide = round_up(std::min(rhs.columns, kMostTileColumns), lanes);
  if (!packs_rhs) {
    // The rows of a transposed left operand must stay in cache too, and are in few sets if they are far apart.
    const std::int64_t of_both =
        lhs.transposed ? std::max<std::int64_t>(kResidentFloats / 2 / (lhs.rows + wide), 48) : depth;
    return even_piece(depth, std::min(kResidentFloats / wide, of_both), 4);
  }
  if (lhs.transposed ? depth <= 320 : depth <= kOneBlock || depth * wide <= kPackedFloats) return depth;
  return even_piece(depth, lhs.rows <= 128 && !rhs.transposed ? kFewRowsBlock : kDeepBlock, 16);
}

// In multiply-adds of vectors, or what takes as long.
double estimate_time(const Blocking& cut, const Factors& factors, int threads, bool fixed, std::int64_t lanes) {
  // For each vector.
  constexpr double kFetch = 2, kCopy = 4, kTurn = 6, kPartialSum = 32, kBarrier = 8000;
  // Threads differ in speed, so the last of them ends about this much of a task late.
  const double late = threads > 1 ? 0.4 : 0;
  const auto& [lhs, rhs, batch] = factors;
  const auto real = [](std::int64_t value) { return static_cast<double>(value); };
  const auto turns = [&](std::int64_t tasks) { return real(divide_up(tasks, threads)); };
  const double depth = real(cut.part_depth), vectors = real(divide_up(cut.tile_columns, lanes));
  const double per_row = depth * (vectors + (lhs.transposed ? kTurn : kFetch) / real(lanes));
  const double per_tile = depth * vectors * (fixed || !cut.packs_rhs ? kFetch : rhs.transposed ? kTurn : kCopy);
  const std::int64_t tiles = batch * cut.parts * cut.column_tiles * cut.row_tiles;

  // With one block, threads share a tile's strips.
  double time = cut.blocks == 1
                    ? (turns(tiles * cut.strips) + late) * per_row * real(cut.tile_rows) / real(cut.strips) +
                          turns(tiles) * per_tile
                    : (turns(tiles) + late) * (per_row * real(cut.tile_rows) + per_tile);
  if (cut.parts > 1) {
    const std::int64_t size = batch * lhs.rows * rhs.columns;
    const double adders = real(std::min<std::int64_t>(threads, divide_up(size, 2048)));
    time += kBarrier + real(cut.parts) * real(size) / real(lanes) * kPartialSum / adders;
  }
  return time;
}

std::int64_t choose_strip_rows(const Blocking& cut, const Factors& factors, int threads, std::int64_t lanes) {
  constexpr std::int64_t kStripOfLhs = 16 * 1024, kStripsPerThread = 8;
  const Operand& lhs = factors.lhs;
  if (lhs.transposed && cut.blocks > 1 && (!cut.packs_lhs || cut.tile_rows < 2 * kTurnedStrip)) return cut.tile_rows;
  // The stored rows of a transposed strip are whole cache lines.
  const std::int64_t unit = lhs.transposed ? kTurnedStrip : simd::kDirectRows;
  std::int64_t rows = std::min(kStripSums / round_up(cut.tile_columns, lanes), kStripOfLhs / cut.block_depth);
  rows = std::max(rows - rows % unit, unit);
  if (cut.blocks == 1 && threads > 1) {
    const std::int64_t strips = divide_up(threads * kStripsPerThread, factors.batch * cut.parts * cut.column_tiles);
    rows = std::min(rows, round_up(divide_up(cut.tile_rows, strips), cut.tile_columns <= lanes ? unit : unit / 2));
  }
  return std::min(rows, cut.tile_rows);
}

// 1, 2, 3, 4, 6, 8, 12 and so on.
std::int64_t next_count(std::int64_t count) {
  return count + std::max<std::int64_t>(std::bit_floor<std::uint64_t>(count) / 2, 1);
}

}  // namespace

// Large tiles pack least, and small ones keep all threads busy to the end. This tries some of each.
Blocking::Blocking(const Factors& factors, int threads, bool fixed) {
  constexpr double kWorthCutting = 0.99;
  const simd::Direct direct = simd::direct();
  const auto& [lhs, rhs, batch] = factors;
  const std::int64_t rows = lhs.rows, depth = lhs.columns, columns = rhs.columns, pass = direct.pass_width;
  packs_rhs = fixed || repays_packing_rhs(factors, direct);
  block_depth = choose_block_depth(factors, packs_rhs, direct.lanes);
  const std::int64_t most_columns =
      std::clamp(packs_rhs ? kPackedFloats / block_depth : INT64_MAX, pass, kMostTileColumns);
  const std::int64_t all_blocks = divide_up(depth, block_depth),
                     most_tasks = threads == 1 ? 1 : threads * Frame::kRangesPerThread;

  Blocking cut = *this;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](std::int64_t column_tiles_wanted, std::int64_t row_tiles_wanted,
                            std::int64_t parts_wanted) {
    cut.tile_columns = std::min(columns, round_up(divide_up(columns, column_tiles_wanted), pass));
    cut.tile_rows = std::min(rows, round_up(divide_up(rows, row_tiles_wanted), lhs.transposed ? 16 : 2));
    cut.blocks = divide_up(all_blocks, parts_wanted);
    cut.part_depth = std::min(cut.blocks * block_depth, depth);
    cut.column_tiles = divide_up(columns, cut.tile_columns);
    cut.row_tiles = divide_up(rows, cut.tile_rows);
    cut.parts = divide_up(all_blocks, cut.blocks);
    const bool is_in_few_sets = lhs.stride % 256 == 0 && cut.tile_columns > pass;
    cut.packs_lhs = lhs.transposed && !lhs.patches && packs_rhs && rows >= 4 && block_depth >= direct.lanes &&
                    (cut.tile_columns >= kLeastColumnsToTurn || is_in_few_sets);
    cut.strip_rows = choose_strip_rows(cut, factors, threads, direct.lanes);
    cut.strips = divide_up(cut.tile_rows, cut.strip_rows);
    if (const double time = estimate_time(cut, factors, threads, fixed, direct.lanes); time < kWorthCutting * least) {
      least = time;
      *this = cut;
    }
  };

  const std::int64_t fewest_across = divide_up(columns, most_columns);
  for (std::int64_t across = fewest_across;
       across == fewest_across || (across <= most_tasks && across * pass <= columns); across = next_count(across)) {
    if (all_blocks == 1) {
      consider(across, 1, 1);
      continue;
    }
    const std::int64_t fewest_down = divide_up(rows, kMostTileSums / std::max(divide_up(columns, across), pass));
    for (std::int64_t down = fewest_down; down == fewest_down || (across * down <= most_tasks && down * 12 <= rows);
         down = next_count(down)) {
      for (std::int64_t wanted = 1;
           wanted == 1 || (batch * across * down * wanted <= most_tasks && wanted <= all_blocks);
           wanted = next_count(wanted))
        consider(across, down, wanted);
    }
  }
}

}  // namespace kerata::backends::cpu
