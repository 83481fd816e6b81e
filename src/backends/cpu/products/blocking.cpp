#include "backends/cpu/products/blocking.h"

#include <bit>
#include <limits>

#include "backends/cpu/simd/direct.h"

namespace kerata::backends::cpu {
namespace {

// So much of the right operand is in use at once if it is read where it lies.
constexpr std::int64_t kResidentFloats = 16 * 1024;
constexpr std::int64_t kMostTileColumns = 1024, kMostTileSums = 128 * 1024;
// The stored rows of a transposed strip are whole cache lines.
constexpr std::int64_t kTurnedStrip = 48;

// And so much if it is packed: half of a second-level cache, which is larger on the CPUs with the widest vectors.
std::int64_t packed_floats(const simd::Direct& direct) { return std::max<std::int64_t>(direct.lanes, 8) * 8192; }

bool repays_packing_rhs(const Factors& factors, const simd::Direct& direct) {
  constexpr std::int64_t kFewRows = 96, kShortRow = 128;
  const auto& [lhs, rhs, batch] = factors;
  if (rhs.transposed) return true;
  const bool is_one_panel = rhs.stride == rhs.columns && rhs.columns <= std::max(direct.pass_width, 3 * direct.lanes);
  // Short rows use all sets of the first-level cache as they lie.
  if (is_one_panel || (lhs.rows <= kFewRows && rhs.stride <= kShortRow)) return false;
  return lhs.rows >= (lhs.transposed ? kTurnedStrip : simd::kDirectRows);
}

std::int64_t choose_block_depth(const Factors& factors, bool packs_rhs, const simd::Direct& direct) {
  constexpr std::int64_t kLeastDepth = 48, kUsualDepth = 256, kFewRows = 128;
  const auto& [lhs, rhs, batch] = factors;
  const std::int64_t depth = lhs.columns, wide = round_up(std::min(rhs.columns, kMostTileColumns), direct.lanes);
  if (!packs_rhs) {
    // A block of a transposed left operand is read several times too, so both should fit the first-level cache.
    const std::int64_t of_both =
        lhs.transposed ? std::max(kResidentFloats / 2 / (lhs.rows + wide), kLeastDepth) : depth;
    return even_piece(depth, std::min(kResidentFloats / wide, of_both), 4);
  }
  // One block is best, if it leaves room for enough columns to repay reading the left operand, or turning it.
  const std::int64_t enough_columns = std::min(wide, 8 * direct.lanes);
  if (lhs.transposed ? depth <= kUsualDepth * 5 / 4 : depth * enough_columns <= packed_floats(direct)) return depth;
  // With few rows the right operand is the larger, and its next block must fit the cache beside this one.
  return even_piece(depth, lhs.rows <= kFewRows && !rhs.transposed ? kUsualDepth / 2 : kUsualDepth, 16);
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
  constexpr std::int64_t kStripSums = 4096, kStripOfLhs = 16 * 1024, kStripsPerThread = 8, kLeastRows = 12;
  const Operand& lhs = factors.lhs;
  if (lhs.transposed && cut.blocks > 1 && !cut.packs_lhs) return cut.tile_rows;
  const std::int64_t unit = lhs.transposed ? kTurnedStrip : simd::kDirectRows;
  std::int64_t rows = std::min(kStripSums / round_up(cut.tile_columns, lanes), kStripOfLhs / cut.block_depth);
  rows = std::max(rows - rows % unit, unit);
  if (cut.tile_rows < 2 * rows) rows = cut.tile_rows;
  if (cut.blocks == 1 && threads > 1) {
    const std::int64_t strips = divide_up(threads * kStripsPerThread, factors.batch * cut.parts * cut.column_tiles);
    const std::int64_t fine_unit = lhs.transposed || cut.tile_columns <= lanes ? 16 : 2;
    rows = std::min(rows, round_up(std::max(divide_up(cut.tile_rows, strips), kLeastRows), fine_unit));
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
  constexpr std::int64_t kLeastColumnsToTurn = 96;
  const simd::Direct direct = simd::direct();
  const auto& [lhs, rhs, batch] = factors;
  const std::int64_t rows = lhs.rows, depth = lhs.columns, columns = rhs.columns, pass = direct.pass_width;
  // One row takes wider passes than a panel has.
  packs_rhs = (fixed && rows > 1) || repays_packing_rhs(factors, direct);
  block_depth = choose_block_depth(factors, packs_rhs, direct);
  const std::int64_t most_columns =
      std::clamp(packs_rhs ? packed_floats(direct) / block_depth / pass * pass : INT64_MAX, pass, kMostTileColumns);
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
    cut.packs_lhs = lhs.transposed && packs_rhs && rows >= 4 && block_depth >= direct.lanes &&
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
