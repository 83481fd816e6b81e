#include "backends/cpu/products/direct_product.h"

#include "backends/cpu/products/offsets.h"
#include "core/memory.h"

namespace kerata::backends::cpu {
namespace {

// So much of the right operand is read at once where it lies, and so much if it is packed.
constexpr std::int64_t kResidentFloats = 16384, kPackedFloats = 96 * 1024;
constexpr std::int64_t kMostDirectColumns = 1024, kWidestPanel = 256, kShortStrip = 12;
// In multiply-adds. A result's element costs some even at no depth, for its store and its epilogue.
constexpr std::int64_t kLeastSharedWork = 1 << 19, kLeastCountedDepth = 32;

}  // namespace

bool DirectProduct::is_unrivalled(const Factors& factors) {
  constexpr std::int64_t kNarrow = 64, kShort = 32, kSmall = 1 << 21;
  const auto& [lhs, rhs, batch] = factors;
  const std::int64_t shorter = std::min(lhs.rows, lhs.columns);
  if (rhs.patches || !can_have_offsets(lhs)) return false;
  if ((rhs.transposed ? rhs.rows : shorter) * rhs.columns > kResidentFloats) return false;
  return rhs.columns <= kNarrow || shorter <= kShort || lhs.rows * lhs.columns * rhs.columns <= kSmall;
}

bool DirectProduct::suits_large(const Factors& factors, bool fixed) {
  // The packed operand must fit the last cache, and serve enough rows.
  constexpr std::int64_t kMostDepth = 1536, kMostFloats = 1 << 21, kLeastRows = 192;
  const auto& [lhs, rhs, batch] = factors;
  return batch == 1 && !lhs.patches && !rhs.patches && !lhs.transposed && can_have_offsets(lhs) &&
         rhs.rows <= kMostDepth && rhs.rows * rhs.columns <= kMostFloats && (fixed || lhs.rows >= kLeastRows);
}

DirectProduct::DirectProduct(StepBuilder& step, const Factors& factors, bool fixed)
    : factors_(factors),
      row_offsets_(row_offsets(factors.lhs)),
      depth_offsets_(row_offsets(factors.lhs.transpose())),
      rows_(factors.lhs.rows),
      depth_(factors.lhs.columns),
      columns_(factors.rhs.columns),
      streams_(factors.batch * rows_ * (depth_ + columns_) > 256 * 1024),
      tiny_(factors.batch * rows_ * columns_ * std::max(depth_, kLeastCountedDepth) < kLeastSharedWork),
      part_depth_(depth_) {
  const int threads = step.lowering().threads();
  if (is_unrivalled(factors)) {
    cut_small(threads);
    // Rows that are far apart would fall into the same few cache sets.
    const bool scattered =
        factors.rhs.stride >= 2 * columns_ && rows_ > 4 * kShortStrip && depth_ * columns_ <= kResidentFloats;
    if (factors.rhs.transposed || scattered) packed_ = Packed::InScratch;
    // A last panel of one vector would be slow.
    const bool ends_narrow = divide_up(columns_, direct_.lanes) % (direct_.pass_width / direct_.lanes) == 1;
    if (ends_narrow && columns_ <= kWidestPanel) panel_width_ = round_up(columns_, direct_.lanes);
  } else {
    cut_large(threads);
    packed_ = fixed ? Packed::ForKeeps : Packed::InArena;
  }
  strips_ = divide_up(group_rows_, strip_rows_);
  groups_ = divide_up(rows_, group_rows_);
  column_tiles_ = divide_up(columns_, tile_columns_);
  parts_ = divide_up(depth_, part_depth_);

  if (parts_ > 1) partials_ = step.write_bytes(parts_ * factors.batch * rows_ * columns_ * 4);
  sums_ = step.reserve_scratch((strip_rows_ * tile_columns_ + simd::kGranule) * 4);
  if (packed_ == Packed::Nowhere) return;
  const std::int64_t packed_bytes = depth_ * round_up(columns_, panel_width_) * 4;
  stored_rows_ = step.reserve_scratch(std::max(depth_, panel_width_) * std::int64_t{sizeof(float*)});
  if (packed_ == Packed::InScratch) own_panels_ = step.reserve_scratch(packed_bytes);
  if (packed_ == Packed::InArena) panels_ = step.write_bytes(packed_bytes);
  if (packed_ == Packed::ForKeeps) kept_panels_ = allocate(packed_bytes);
}

void DirectProduct::cut_small(int threads) {
  constexpr std::int64_t kStripFloats = 4096, kLeastPartWork = 1 << 20, kPartsPerThread = 8;
  tile_columns_ = std::min(columns_, kMostDirectColumns);
  const std::int64_t wide = round_up(tile_columns_, direct_.lanes);
  depth_at_once_ = kResidentFloats / wide;
  group_rows_ = rows_;
  // What a strip prefetches must be little enough to be on its way all at once.
  const bool is_short = streams_ && wide >= direct_.pass_width && depth_ > kShortStrip;
  strip_rows_ = std::min(rows_, is_short ? kShortStrip : round_up(kStripFloats / wide, simd::kDirectRows));
  if (depth_ < 4 * std::max(rows_, columns_) || rows_ * columns_ > kResidentFloats) return;

  // The right operand is the larger, so it is read once, and the threads share the depth.
  strip_rows_ = rows_;
  const std::int64_t parts =
      std::min(rows_ * wide * depth_ / kLeastPartWork, divide_up(threads * kPartsPerThread, factors_.batch));
  part_depth_ = divide_up(depth_, std::max<std::int64_t>(parts, 1));
}

// Threads divide the rows, as they do in the elementwise steps before and after.
void DirectProduct::cut_large(int threads) {
  constexpr std::int64_t kMostGroupRows = 264, kMostStripColumns = 256;
  const std::int64_t most = std::min(kPackedFloats / depth_, kMostStripColumns);
  tile_columns_ = even_piece(columns_, most, direct_.pass_width);
  depth_at_once_ = depth_;
  const std::int64_t groups = round_up(divide_up(rows_, kMostGroupRows), threads);
  group_rows_ = std::min(rows_, std::max(round_up(divide_up(rows_, groups), 2), kShortStrip));
  strip_rows_ = std::min(group_rows_, kShortStrip);
}

DirectProduct::Task DirectProduct::task_at(std::int64_t number) const {
  const auto next_digit = [&](std::int64_t base) {
    return base == 1 ? 0 : std::exchange(number, number / base) % base;
  };
  const std::int64_t strip = next_digit(strips_), column = next_digit(column_tiles_) * tile_columns_;
  const std::int64_t group = next_digit(groups_) * group_rows_, part = next_digit(parts_);
  const std::int64_t row = group + strip * strip_rows_, end = std::min({row + strip_rows_, group + group_rows_, rows_});
  return {number, part, {row, end - row, column, std::min(tile_columns_, columns_ - column)}};
}

void DirectProduct::run(const Frame& frame, const Epilogue& epilogue) const {
  const std::int64_t width = panel_width_;
  if (packed_ == Packed::InArena || (packed_ == Packed::ForKeeps && frame.fixed_changed)) {
    frame.for_each_range(columns_, depth_, width, [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
      for (std::int64_t column = begin; column < end; column += width) pack_panel(frame, 0, column, scratch);
    });
  }

  const std::optional<Place> home = parts_ > 1 ? partials_ : epilogue.expression().only_stores_to();
  const auto run_range = [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
    if (strip_rows_ <= kShortStrip) evaluator.set_lookahead(0);
    std::int64_t packed_batch = -1;
    for (std::int64_t number = begin; number < end; ++number) {
      const Task task = task_at(number);
      if (packed_ == Packed::InScratch && std::exchange(packed_batch, task.batch) != task.batch) {
        for (std::int64_t column = 0; column < columns_; column += width)
          pack_panel(frame, task.batch, column, scratch);
      }
      if (task.block.rows > 0) run_task(frame, task, home, evaluator, scratch);
    }
  };
  const std::int64_t tasks_of_batch = parts_ * groups_ * column_tiles_ * strips_;
  const std::int64_t cost = tiny_ ? 0 : strip_rows_ * round_up(tile_columns_, direct_.lanes) * (1 + part_depth_ / 16);
  const std::int64_t unit = factors_.batch >= 4 * std::int64_t{frame.workers.pool->size()} ? tasks_of_batch : 1;
  epilogue.expression().for_each_range(frame, factors_.batch * tasks_of_batch, cost, unit, run_range);
  if (parts_ > 1) epilogue.run_on_sum(frame, frame.at<float>(partials_), parts_);
}

float* DirectProduct::panels(const Frame& frame, std::byte* scratch) const {
  if (packed_ == Packed::InArena) return frame.at<float>(panels_);
  return reinterpret_cast<float*>(packed_ == Packed::ForKeeps ? kept_panels_.get() : scratch + own_panels_);
}

void DirectProduct::pack_panel(const Frame& frame, std::int64_t batch, std::int64_t column, std::byte* scratch) const {
  const Operand& rhs = factors_.rhs;
  const simd::Block stored = rhs.stored({0, depth_, column, std::min(panel_width_, columns_ - column)});
  const float* corner = rhs.matrix(frame, batch) + stored.row * rhs.stride + stored.column;
  auto* rows = reinterpret_cast<const float**>(scratch + stored_rows_);
  for (std::int64_t i = 0; i < stored.rows; ++i) rows[i] = corner + i * rhs.stride;
  (rhs.transposed ? packing_.transpose : packing_.copy)(rows, stored.rows, stored.columns,
                                                        panels(frame, scratch) + column * depth_, panel_width_);
}

// A share of the rows: those that this strip's epilogue will touch, those of the next strip, and the next batch's.
void DirectProduct::prefetch(const Frame& frame, const Task& task, const Evaluator& evaluator, std::int64_t share,
                             std::int64_t shares) const {
  const auto& [lhs, rhs, batches] = factors_;
  const simd::Block& block = task.block;
  const std::int64_t begin = block.row + block.rows * share / shares,
                     end = block.row + block.rows * (share + 1) / shares;
  for (std::int64_t row = begin; row < end; ++row) {
    const std::int64_t first = (task.batch * rows_ + row) * columns_ + block.column;
    evaluator.prefetch(first, first + block.columns);
  }
  const auto prefetch_rows = [&](const Operand& operand, std::int64_t batch, std::int64_t from, std::int64_t to) {
    const simd::Block stored = operand.stored({0, operand.rows, 0, operand.columns});
    const float* matrix = operand.matrix(frame, batch);
    for (std::int64_t row = from * stored.rows / rows_; row < std::min(to, rows_) * stored.rows / rows_; ++row) {
      prefetch_floats(matrix + row * operand.stride, 0, stored.columns);
    }
  };
  if (task.batch + 1 < batches) {
    prefetch_rows(lhs, task.batch + 1, begin, end);
    prefetch_rows(rhs, task.batch + 1, begin, end);
  } else if (block.column == 0 && !lhs.patches && !lhs.transposed) {
    prefetch_rows(lhs, task.batch, begin + block.rows, end + block.rows);
  }
}

void DirectProduct::run_task(const Frame& frame, const Task& task, std::optional<Place> home, Evaluator& evaluator,
                             std::byte* scratch) const {
  const auto& [lhs, rhs, batches] = factors_;
  const simd::Block& block = task.block;
  const std::int64_t first = ((task.part * batches + task.batch) * rows_ + block.row) * columns_ + block.column;
  float* out = home ? frame.at<float>(*home) + first : reinterpret_cast<float*>(scratch + sums_);
  const bool packed = packed_ != Packed::Nowhere, prefetches = streams_ && strip_rows_ <= kShortStrip && parts_ == 1;
  const float* right = packed ? panels(frame, scratch) : rhs.matrix(frame, task.batch);
  const std::int64_t width = packed ? panel_width_ : block.columns;
  simd::DirectProduct product{.height = block.rows,
                              .lhs = lhs.matrix(frame, task.batch),
                              .row_offsets = row_offsets_.data() + block.row,
                              .rhs_stride = packed ? width : rhs.stride,
                              .out_stride = home ? columns_ : block.columns,
                              .upcoming = frame.workers.upcoming_in(scratch)};

  const std::int64_t end = std::min(depth_, (task.part + 1) * part_depth_);
  for (std::int64_t depth = task.part * part_depth_; depth < end; depth += depth_at_once_) {
    product.depth = std::min(depth_at_once_, end - depth);
    product.depth_offsets = depth_offsets_.data() + depth;
    for (std::int64_t column = 0; column < block.columns; column += width) {
      if (prefetches && depth == 0) prefetch(frame, task, evaluator, column / width, divide_up(block.columns, width));
      product.width = std::min(width, block.columns - column);
      product.rhs = right + depth * product.rhs_stride + (block.column + column) * (packed ? depth_ : 1);
      product.out = out + column;
      direct_.multiply(product);
    }
    product.accumulate = true;
  }

  if (home) return;
  if (block.columns == columns_) return evaluator.run(first, block.rows * columns_, out);
  for (std::int64_t row = 0; row < block.rows; ++row) {
    evaluator.run(first + row * columns_, block.columns, out + row * block.columns);
  }
}

}  // namespace kerata::backends::cpu
