#include "backends/cpu/products/tile.h"

namespace kerata::backends::cpu {

// Each wanted element is a dot product of two stored rows. Here a panel holds rows of the right operand as memory does,
// so it is a full panel deep, and stands for a span of the result's columns.
void Tile::compute_masked(const float* mask) {
  const Operand &lhs = plan_->factors.lhs, by_column = plan_->factors.rhs.transpose();
  const Operand wanted{.rows = lhs.rows, .columns = by_column.rows, .stride = by_column.rows};
  const std::int64_t width = plan_->multiply.panel_width, span = plan_->masked_span(),
                     end = block.column + block.columns;
  auto* rows = buffer<const float*>(plan_->layout.lhs_rows);
  auto* panel = buffer<float>(plan_->layout.panel);
  auto* partials = buffer<float>(plan_->layout.partials);
  mask += batch * wanted.rows * wanted.columns;
  const auto panel_at = [&](std::int64_t column, std::int64_t depth) {
    return simd::Block{column, std::min(span, end - column), depth, std::min(width, lhs.columns - depth)};
  };

  std::fill(sums(0), sums(round_up(block.columns, width)), 0.0F);
  for (std::int64_t column = block.column; column < end; column += span) {
    for (std::int64_t i = 0; i < block.rows; ++i) rows[i] = mask + (block.row + i) * wanted.stride + column;
    const std::int64_t columns = std::min(span, end - column);
    plan_->packing.mark_nonzeros(rows, block.rows, columns, simd::kFloatMagnitude, nonzeros(columns), 0);

    for (std::int64_t depth = 0; depth < lhs.columns; depth += width) {
      const simd::Block right = panel_at(column, depth), left{block.row, block.rows, depth, right.columns};
      if (right.columns == width) {
        locate(lhs, left, rows);
      } else {
        auto* padded = buffer<float>(plan_->layout.lhs);
        std::fill_n(panel, right.rows * width, 0.0F);
        std::fill_n(padded, left.rows * width, 0.0F);
        pack(lhs, left, padded, width);
        for (std::int64_t i = 0; i < left.rows; ++i) rows[i] = padded + i * width;
      }
      pack(by_column, right, panel, width);

      const simd::Block next =
          depth + width < lhs.columns ? panel_at(column, depth + width) : panel_at(column + span, 0);
      const std::int64_t first = block.rows * depth / lhs.columns,
                         last = block.rows * (depth + right.columns) / lhs.columns;
      list_.clear();
      list_for_prefetch(by_column, data(by_column), next);
      list_for_prefetch(wanted, mask,
                        {block.row + first, last - first, column + span, std::min(span, end - column - span)});
      plan_->multiply.masked(rows, nonzeros(columns),
                             {block.rows, width, right.rows, panel, partials, depth > 0, list_.addresses()});
    }
    plan_->multiply.scatter(partials, nonzeros(columns), block.rows, column - block.column, sums(0),
                            sums(width) - sums(0));
  }
}

}  // namespace kerata::backends::cpu
