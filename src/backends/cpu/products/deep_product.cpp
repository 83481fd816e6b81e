#include "backends/cpu/products/deep_product.h"

#include "backends/cpu/products/offsets.h"

namespace kerata::backends::cpu {
namespace {

// So much of the depth is multiplied at once. With a tile of the result, it fits the second-level cache.
constexpr std::int64_t kBlockDepth = 256, kMostTileRows = 264, kMostTileColumns = 512;
// A packed left operand is in strips of so many of its rows.
constexpr std::int64_t kDeepStripRows = 12;

std::vector<std::int32_t> offsets_in_strips(std::int64_t rows) {
  std::vector<std::int32_t> offsets(rows);
  for (std::int64_t row = 0; row < rows; ++row)
    offsets[row] =
        static_cast<std::int32_t>(row / kDeepStripRows * kDeepStripRows * kBlockDepth + row % kDeepStripRows);
  return offsets;
}

}  // namespace

bool DeepProduct::suits(const Factors& factors) {
  constexpr std::int64_t kLeastDepth = 1024, kLeastSide = 48;
  const auto& [lhs, rhs, batch] = factors;
  return batch == 1 && !lhs.patches && !rhs.patches && lhs.transposed && !rhs.transposed && can_have_offsets(lhs) &&
         lhs.columns >= std::max({kLeastDepth, 2 * lhs.rows, 2 * rhs.columns}) &&
         std::min(lhs.rows, rhs.columns) >= kLeastSide;
}

DeepProduct::DeepProduct(StepBuilder& step, const Factors& factors)
    : lhs_(factors.lhs),
      rhs_(factors.rhs),
      packs_left_(direct_.pass_width < simd::kWidestDirectPass),
      tile_rows_(even_piece(lhs_.rows, kMostTileRows, simd::kDirectRows)),
      tile_columns_(even_piece(rhs_.columns, kMostTileColumns, direct_.pass_width)),
      row_tiles_(divide_up(lhs_.rows, tile_rows_)),
      column_tiles_(divide_up(rhs_.columns, tile_columns_)),
      row_offsets_(packs_left_ ? offsets_in_strips(tile_rows_) : multiples(1, tile_rows_)),
      depth_offsets_(multiples(packs_left_ ? kDeepStripRows : lhs_.stride, kBlockDepth)),
      panel_(step.reserve_scratch(kBlockDepth * direct_.pass_width * 4)),
      left_(step.reserve_scratch(packs_left_ ? kBlockDepth * round_up(tile_rows_, kDeepStripRows) * 4 : 0)),
      stored_rows_(step.reserve_scratch(kBlockDepth * sizeof(float*))) {
  constexpr std::int64_t kTasksPerThread = 4;
  const std::int64_t threads = step.lowering().threads(), tasks = threads == 1 ? 1 : threads * kTasksPerThread;
  part_depth_ = std::max(divide_up(lhs_.columns, divide_up(tasks, row_tiles_ * column_tiles_)), kBlockDepth);
  parts_ = divide_up(lhs_.columns, part_depth_);
  partials_ = step.write_bytes(parts_ * lhs_.rows * rhs_.columns * 4);
}

void DeepProduct::run(const Frame& frame, const Epilogue& epilogue) const {
  frame.for_each_task(parts_ * row_tiles_ * column_tiles_, [&](std::int64_t task, std::byte* scratch) {
    const std::int64_t row = task / column_tiles_ % row_tiles_ * tile_rows_;
    const std::int64_t column = task % column_tiles_ * tile_columns_;
    run_task(frame, task / column_tiles_ / row_tiles_,
             {row, std::min(tile_rows_, lhs_.rows - row), column, std::min(tile_columns_, rhs_.columns - column)},
             scratch);
  });
  epilogue.run_on_sum(frame, frame.at<float>(partials_), parts_);
}

void DeepProduct::run_task(const Frame& frame, std::int64_t part, const simd::Block& tile, std::byte* scratch) const {
  const std::int64_t begin = part * part_depth_, end = std::min(begin + part_depth_, lhs_.columns);
  const std::int64_t block = even_piece(end - begin, kBlockDepth, 1), pass = direct_.pass_width;
  const float* right = rhs_.matrix(frame, 0) + tile.column;
  auto* panel = reinterpret_cast<float*>(scratch + panel_);
  float* sums = frame.at<float>(partials_) + (part * lhs_.rows + tile.row) * rhs_.columns + tile.column;

  for (std::int64_t at = begin; at < end; at += block) {
    const std::int64_t depth = std::min(block, end - at);
    const float* left = prepare_left({at, depth, tile.row, tile.rows}, frame, scratch);
    for (std::int64_t column = 0; column < tile.columns; column += pass) {
      const std::int64_t width = std::min(pass, tile.columns - column);
      const float* corner = right + at * rhs_.stride + column;
      packing_.copy(rows_from(corner, rhs_.stride, depth, scratch), depth, width, panel, pass);

      Upcoming upcoming;
      if (const bool is_last = column + pass >= tile.columns; !is_last || at + block < end) {
        const float* next = is_last ? right + (at + block) * rhs_.stride : corner + pass;
        for (std::int64_t i = 0; i < pass; i += kCacheLine / 4) upcoming.add_lines(next + i, rhs_.stride * 4, depth);
      }
      direct_.multiply({.height = tile.rows,
                        .depth = depth,
                        .width = width,
                        .lhs = left,
                        .row_offsets = row_offsets_.data(),
                        .depth_offsets = depth_offsets_.data(),
                        .rhs = panel,
                        .rhs_stride = pass,
                        .out = sums + column,
                        .out_stride = rhs_.columns,
                        .accumulate = at > begin,
                        .upcoming = &upcoming});
    }
  }
}

simd::Rows DeepProduct::rows_from(const float* corner, std::int64_t stride, std::int64_t depth,
                                  std::byte* scratch) const {
  auto* rows = reinterpret_cast<const float**>(scratch + stored_rows_);
  for (std::int64_t i = 0; i < depth; ++i) rows[i] = corner + i * stride;
  return rows;
}

const float* DeepProduct::prepare_left(const simd::Block& stored, const Frame& frame, std::byte* scratch) const {
  const float* corner = lhs_.matrix(frame, 0) + stored.row * lhs_.stride + stored.column;
  if (!packs_left_) return corner;
  auto* strips = reinterpret_cast<float*>(scratch + left_);
  // A few stored rows at a time, so that main memory is read in order.
  constexpr std::int64_t kAtOnce = 8;
  for (std::int64_t at = 0; at < stored.rows; at += kAtOnce) {
    const std::int64_t depth = std::min(kAtOnce, stored.rows - at);
    for (std::int64_t first = 0; first < stored.columns; first += kDeepStripRows) {
      packing_.copy(rows_from(corner + at * lhs_.stride + first, lhs_.stride, depth, scratch), depth,
                    std::min(kDeepStripRows, stored.columns - first),
                    strips + first * kBlockDepth + at * kDeepStripRows, kDeepStripRows);
    }
  }
  return strips;
}

}  // namespace kerata::backends::cpu
