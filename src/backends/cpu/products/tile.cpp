#include "backends/cpu/products/tile.h"

#include <utility>

namespace kerata::backends::cpu {
namespace {

// The left operand is transposed or put together this many rows at a time, to stay in the first-level cache.
constexpr std::int64_t kStripRows = 64;

// Room for a vector's overrun, and rows that do not all fall into the same few cache sets.
std::int64_t padded_stride(std::int64_t width) { return round_up(width, 32) + 16; }

}  // namespace

ProductPlan::ProductPlan(const Factors& factors, const Settings& settings, bool has_mask)
    : factors(factors),
      bf16(settings.precision == Precision::BF16 ? simd::bf16() : std::nullopt),
      tiling(factors, settings.threads, multiply.panel_width, bf16 ? 2 : 1),
      can_mask(has_mask && tiling.parts == 1 && !factors.lhs.patches && !factors.rhs.patches &&
               !factors.lhs.transposed && factors.rhs.transposed && factors.lhs.columns >= multiply.panel_width) {
  const auto reserve = [&](std::int64_t count, std::int64_t size = sizeof(float)) {
    return std::exchange(layout.bytes, layout.bytes + round_up(count * size, kCacheLine));
  };
  const std::int64_t rows = tiling.tile_rows + simd::kSpareRows;
  const std::int64_t depth =
      can_mask ? std::max({tiling.panel_depth, masked_span(), multiply.panel_width}) : tiling.panel_depth;
  const std::int64_t longest = std::max({depth, multiply.panel_width, kStripRows});
  layout.panel = reserve(depth * multiply.panel_width);
  layout.sums = reserve(rows * round_up(tiling.tile_columns, multiply.panel_width));
  layout.lhs = reserve(rows * padded_stride(depth));
  layout.lhs_rows = reserve(rows, sizeof(float*));
  layout.found_rows = reserve(std::max(rows, longest), sizeof(float*));
  layout.spare = reserve(longest * padded_stride(longest));
  layout.paired = reserve(bf16 ? longest * padded_stride(longest) : 0);
  layout.nonzeros = reserve(rows * divide_up(depth, simd::Nonzeros::kMaskBits), sizeof(std::uint64_t));
  layout.partials = reserve(can_mask ? rows * masked_span() * multiply.panel_width / simd::kPanelVectors : 0);
}

Tile::Tile(const ProductPlan& plan, const Frame& frame, std::int64_t task, std::byte* scratch)
    : batch(task / plan.tiling.tiles() / plan.tiling.parts),
      part(task / plan.tiling.tiles() % plan.tiling.parts),
      plan_(&plan),
      frame_(&frame),
      scratch_(scratch),
      depth_begin_(part * plan.tiling.part_depth),
      depth_end_(std::min(depth_begin_ + plan.tiling.part_depth, plan.factors.lhs.columns)) {
  const Tiling& tiling = plan.tiling;
  block.row = task / tiling.column_tiles % tiling.row_tiles * tiling.tile_rows;
  block.rows = std::min(tiling.tile_rows, plan.factors.lhs.rows - block.row);
  block.column = task % tiling.column_tiles * tiling.tile_columns;
  block.columns = std::min(tiling.tile_columns, plan.factors.rhs.columns - block.column);
}

void Tile::compute(bool skip_zeros) {
  if (!try_compute(skip_zeros)) try_compute(false);
}

bool Tile::try_compute(bool skip_zeros) {
  const auto dense = plan_->bf16 ? plan_->bf16->dense : plan_->multiply.dense;
  const auto sparse = plan_->bf16 ? plan_->bf16->sparse : plan_->multiply.sparse;
  for (std::int64_t depth = depth_begin_; depth < depth_end_; depth += plan_->tiling.panel_depth) {
    const simd::Rows rows = prepare_rows(lhs_block(depth), skip_zeros);
    for (std::int64_t column = 0; column < block.columns; column += plan_->multiply.panel_width) {
      const simd::Block rhs = rhs_block(depth, column);
      const simd::PanelProduct product{
          block.rows,           plan_->words(rhs.rows), rhs.columns, prepare_panel(rhs), sums(column),
          depth > depth_begin_, upcoming(depth, column)};
      if (!skip_zeros) {
        dense(rows, product);
      } else if (!sparse(rows, nonzeros(product.depth), product)) {
        return false;
      }
    }
  }
  return true;
}

const float* Tile::prepare_panel(const simd::Block& rhs) const {
  const std::int64_t width = plan_->multiply.panel_width;
  auto* panel = buffer<float>(plan_->layout.panel);
  // What lies beyond a narrow panel must not look like an infinite weight.
  if (rhs.columns < width) std::fill_n(panel, plan_->words(rhs.rows) * width, 0.0F);
  pack_words(plan_->factors.rhs, rhs, Depth::AlongRows, panel, width);
  return panel;
}

simd::Block Tile::lhs_block(std::int64_t depth) const {
  return {block.row, block.rows, depth, std::min(plan_->tiling.panel_depth, depth_end_ - depth)};
}

simd::Block Tile::rhs_block(std::int64_t depth, std::int64_t column) const {
  return {depth, lhs_block(depth).columns, block.column + column,
          std::min(plan_->multiply.panel_width, block.columns - column)};
}

simd::Rows Tile::locate(const Operand& operand, const simd::Block& stored, const float** rows) const {
  if (operand.patches) {
    plan_->packing.locate(*operand.patches, data(operand), stored, rows, buffer<float>(plan_->layout.spare),
                          padded_stride(stored.columns));
  } else {
    const std::int64_t count = stored.rows, stride = operand.stride;
    const float* first = data(operand) + stored.row * stride + stored.column;
    for (std::int64_t i = 0; i < count; ++i) rows[i] = first + i * stride;
  }
  return rows;
}

void Tile::pack(const Operand& operand, const simd::Block& block, float* out, std::int64_t stride) const {
  const simd::Block stored = operand.stored(block);
  const simd::Rows rows = locate(operand, stored, buffer<const float*>(plan_->layout.found_rows));
  (operand.transposed ? plan_->packing.transpose : plan_->packing.copy)(rows, stored.rows, stored.columns, out, stride);
}

// Pairs are made before a transposition, which then has half as many words to move.
void Tile::pack_words(const Operand& operand, const simd::Block& block, Depth depth, float* out,
                      std::int64_t stride) const {
  if (!plan_->bf16) return pack(operand, block, out, stride);
  const simd::Block stored = operand.stored(block);
  auto* found = buffer<const float*>(plan_->layout.found_rows);
  const simd::Rows rows = locate(operand, stored, found);
  const bool by_rows = (depth == Depth::AlongRows) != operand.transposed;
  const auto pair = by_rows ? plan_->bf16->pair_rows : plan_->bf16->pair_columns;
  if (!operand.transposed) return pair(rows, stored.rows, stored.columns, out, stride);

  const std::int64_t height = by_rows ? plan_->words(stored.rows) : stored.rows;
  const std::int64_t width = by_rows ? stored.columns : plan_->words(stored.columns);
  auto* paired = buffer<float>(plan_->layout.paired);
  pair(rows, stored.rows, stored.columns, paired, round_up(width, 16));
  for (std::int64_t row = 0; row < height; ++row) found[row] = paired + row * round_up(width, 16);
  plan_->packing.transpose(found, height, width, out, stride);
}

simd::Rows Tile::prepare_rows(const simd::Block& lhs, bool mark_nonzeros) const {
  const Operand& operand = plan_->factors.lhs;
  auto* rows = buffer<const float*>(plan_->layout.lhs_rows);
  const std::int64_t words = plan_->words(lhs.columns), stride = padded_stride(words);
  const std::uint32_t magnitude = plan_->bf16 ? simd::kPairMagnitude : simd::kFloatMagnitude;
  const bool usable_as_stored = !operand.transposed && !plan_->bf16;
  for (std::int64_t row = 0; row < lhs.rows; row += kStripRows) {
    const simd::Block strip{lhs.row + row, std::min(kStripRows, lhs.rows - row), lhs.column, lhs.columns};
    float* packed = buffer<float>(plan_->layout.lhs) + row * stride;
    // A copy pays only if several panels use it.
    if (usable_as_stored && operand.patches) {
      plan_->packing.locate(*operand.patches, data(operand), strip, rows + row, packed, stride);
    } else if (usable_as_stored && block.columns <= 2 * plan_->multiply.panel_width) {
      locate(operand, strip, rows + row);
    } else {
      pack_words(operand, strip, Depth::AlongColumns, packed, stride);
      for (std::int64_t i = 0; i < strip.rows; ++i) rows[row + i] = packed + i * stride;
    }
    if (mark_nonzeros) plan_->packing.mark_nonzeros(rows + row, strip.rows, words, magnitude, nonzeros(words), row);
  }
  std::fill_n(rows + lhs.rows, simd::kSpareRows, rows[0]);
  return rows;
}

simd::Nonzeros Tile::nonzeros(std::int64_t width) const {
  return {buffer<std::uint64_t>(plan_->layout.nonzeros), divide_up(width, simd::Nonzeros::kMaskBits)};
}

// A block's rows are short and far apart, which the hardware does not prefetch.
void Tile::list_for_prefetch(const Operand& operand, const float* data, const simd::Block& stored) {
  constexpr std::int64_t kCachedFloats = 64 * 1024;
  if (operand.patches || operand.rows * operand.columns <= kCachedFloats) return;
  list_.add_rows(data + stored.row * operand.stride + stored.column, stored.rows, stored.columns, operand.stride);
}

// The next panel, and this panel's share of what the next depth needs.
simd::Prefetches Tile::upcoming(std::int64_t depth, std::int64_t column) {
  list_.clear();
  const auto add = [&](const Operand& operand, const simd::Block& stored) {
    list_for_prefetch(operand, data(operand), stored);
  };
  const auto& [lhs, rhs, batches] = plan_->factors;
  const std::int64_t width = plan_->multiply.panel_width, next_depth = depth + plan_->tiling.panel_depth;
  if (column + width < block.columns) {
    add(rhs, rhs.stored(rhs_block(depth, column + width)));
  } else if (next_depth < depth_end_) {
    add(rhs, rhs.stored(rhs_block(next_depth, 0)));
  }
  const std::int64_t panels = divide_up(block.columns, width), index = column / width;
  const auto add_share = [&](const Operand& operand, const simd::Block& whole) {
    const std::int64_t begin = whole.rows * index / panels, end = whole.rows * (index + 1) / panels;
    add(operand, {whole.row + begin, end - begin, whole.column, whole.columns});
  };
  if (next_depth < depth_end_) {
    const simd::Block left = lhs_block(next_depth);
    add_share(lhs, lhs.stored(left));
    // Main memory gives long rows faster than it gives a panel's short pieces of them.
    if (!rhs.transposed && block.columns > width)
      add_share(rhs, {next_depth, left.columns, block.column, block.columns});
  }
  return list_.addresses();
}

float* Tile::sums(std::int64_t column) const {
  return buffer<float>(plan_->layout.sums) + column * (block.rows + simd::kSpareRows);
}

simd::Rows Tile::sum_rows(std::int64_t column, std::int64_t first, std::int64_t rows) const {
  auto* addresses = buffer<const float*>(plan_->layout.found_rows);
  const std::int64_t width = plan_->multiply.panel_width;
  const float* row = sums(column) + first * width;
  for (std::int64_t i = 0; i < rows; ++i) addresses[i] = row + i * width;
  return addresses;
}

void Tile::copy_rows(std::int64_t first, std::int64_t rows, float* out, std::int64_t stride) const {
  const std::int64_t width = plan_->multiply.panel_width;
  for (std::int64_t column = 0; column < block.columns; column += width) {
    plan_->packing.copy(sum_rows(column, first, rows), rows, std::min(width, block.columns - column), out + column,
                        stride);
  }
}

void Tile::copy_transposed(float* out, std::int64_t stride) const {
  const std::int64_t width = plan_->multiply.panel_width;
  for (std::int64_t column = 0; column < block.columns; column += width) {
    plan_->packing.transpose(sum_rows(column, 0, block.rows), block.rows, std::min(width, block.columns - column),
                             out + column * stride, stride);
  }
}

}  // namespace kerata::backends::cpu
