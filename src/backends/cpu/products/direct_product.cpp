#include "backends/cpu/products/direct_product.h"

#include <bit>

#include "core/memory.h"

namespace kerata::backends::cpu {
namespace {

bool is_tiny(const Factors& factors) {
  // In multiply-adds. A result's element costs some even at no depth, for its store and its epilogue.
  constexpr std::int64_t kLeastSharedWork = 1 << 19, kLeastCountedDepth = 32;
  const auto& [lhs, rhs, batch] = factors;
  return batch * lhs.rows * rhs.columns * std::max(lhs.columns, kLeastCountedDepth) < kLeastSharedWork;
}

// Rows that do not all fall into the same few cache sets.
std::int64_t turned_stride(std::int64_t depth) { return round_up(depth, 32) + 16; }

}  // namespace

// One thread's way through a range of strips.
class DirectProduct::Worker {
 public:
  Worker(const DirectProduct& product, const Frame& frame, const Expression& expression, Evaluator& evaluator,
         std::byte* scratch)
      : product_(&product),
        cut_(&product.cut_),
        frame_(&frame),
        expression_(&expression),
        evaluator_(&evaluator),
        scratch_(scratch),
        upcoming_(frame.workers.upcoming_in(scratch)),
        // With few rows, each operand is read in order and too fast to hide anything behind.
        fetches_(!product.tiny_ && product.factors_.lhs.rows > 6 && upcoming_ == nullptr) {
    const std::optional<Place> home = cut_->parts > 1 ? product.partials_ : expression.passes_through_to();
    if (home) home_ = frame.at<float>(*home);
    evaluates_ = cut_->parts == 1 && !expression.only_stores_to();
    // A shallow product has too little arithmetic to hide the epilogue's arrays behind, and leaves them to it.
    constexpr std::int64_t kDepthForStream = 48;
    const std::int64_t uncached = std::ranges::count_if(expression.streams(), &Expression::Stream::is_uncached);
    fetches_streams_ = fetches_ && home_ == nullptr && cut_->block_depth >= uncached * kDepthForStream;
    if (fetches_streams_) {
      evaluator.set_lookahead(0);
    } else if (cut_->column_tiles > 1) {
      evaluator.set_lookahead(divide_up(4 * Expression::kBlock, cut_->tile_columns) * columns());
    }
  }

  void run(std::int64_t begin, std::int64_t end) {
    std::int64_t number = begin / cut_->strips;
    for (Piece next = product_->piece_at(number); number * cut_->strips < end; ++number) {
      const Piece piece = std::exchange(next, product_->piece_at(number + 1));
      if (piece.depth <= 0) continue;
      const float* rhs = prepare_rhs(piece, number);
      const std::int64_t first = number * cut_->strips, strips = divide_up(piece.tile.rows, cut_->strip_rows);
      for (std::int64_t i = std::max<std::int64_t>(begin - first, 0); i < std::min(end - first, strips); ++i) {
        list_.clear();
        if (fetches_) list_what_follows(piece, i, strips, next);
        multiply(strip_of(piece, i), rhs);
      }
    }
  }

 private:
  struct Strip : Piece {
    std::int64_t rows_before = 0;  // In the tile.
  };

  template <class T>
  T* buffer(std::int64_t offset) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }

  Strip strip_of(const Piece& piece, std::int64_t index) const {
    Strip strip{piece, index * cut_->strip_rows};
    strip.tile.row += strip.rows_before;
    strip.tile.rows = std::min(cut_->strip_rows, piece.tile.rows - strip.rows_before);
    return strip;
  }

  const float* corner(const Operand& operand, std::int64_t batch, const simd::Block& block) const {
    const simd::Block stored = operand.stored(block);
    return operand.matrix(*frame_, batch) + stored.row * operand.stride + stored.column;
  }

  std::int64_t columns() const { return product_->factors_.rhs.columns; }

  // In the result, or among the partial sums.
  std::int64_t position(const Strip& strip) const {
    const auto& [lhs, rhs, batches] = product_->factors_;
    return ((strip.part * batches + strip.batch) * lhs.rows + strip.tile.row) * rhs.columns + strip.tile.column;
  }

  float* sums(const Strip& strip) const {
    if (home_ != nullptr) return home_ + position(strip);
    return buffer<float>(product_->sums_) + (cut_->blocks > 1 ? strip.rows_before * strip.tile.columns : 0);
  }
  std::int64_t sums_stride(const Strip& strip) const { return home_ != nullptr ? columns() : strip.tile.columns; }

  const float* prepare_rhs(const Piece& piece, std::int64_t number) const {
    if (product_->kept_panels_) return product_->kept_panels(piece);
    if (!cut_->packs_rhs) return corner(product_->factors_.rhs, piece.batch, piece.of_rhs());
    auto* panels = buffer<float>(product_->panels_);
    if (std::exchange(*buffer<std::int64_t>(product_->packed_piece_), number) != number)
      product_->pack_rhs(*frame_, piece, panels);
    return panels;
  }

  void prepare_lhs(const Strip& strip, simd::DirectProduct& product) const {
    const Operand& lhs = product_->factors_.lhs;
    product.lhs = corner(lhs, strip.batch, strip.of_lhs());
    product.lhs_row_stride = lhs.transposed ? 1 : lhs.stride;
    product.lhs_depth_stride = lhs.transposed ? lhs.stride : 1;
    if (!cut_->packs_lhs) return;
    auto* rows = buffer<const float*>(product_->stored_rows_);
    for (std::int64_t i = 0; i < strip.depth; ++i) rows[i] = product.lhs + i * lhs.stride;
    auto* turned = buffer<float>(product_->turned_);
    product.lhs = turned;
    product.lhs_row_stride = turned_stride(strip.depth);
    product.lhs_depth_stride = 1;
    product_->packing_.transpose(rows, strip.depth, strip.tile.rows, turned, product.lhs_row_stride);
  }

  // The next strip's arrays. The last few strips also share the next piece's right operand.
  void list_what_follows(const Piece& piece, std::int64_t index, std::int64_t strips, const Piece& next) {
    constexpr std::int64_t kMostShares = 12;
    const auto& [lhs, rhs, batches] = product_->factors_;
    if (index + 1 < strips || next.depth > 0) {
      const Strip strip = index + 1 < strips ? strip_of(piece, index + 1) : strip_of(next, 0);
      const simd::Block stored = lhs.stored(strip.of_lhs()), &tile = strip.tile;
      list_.add_rows(corner(lhs, strip.batch, strip.of_lhs()), stored.rows, stored.columns, lhs.stride);
      if ((home_ != nullptr && strip.is_first) || (cut_->blocks > 1 && strips > 2))
        list_.add_rows(sums(strip), tile.rows, tile.columns, sums_stride(strip));
      if (fetches_streams_ && strip.is_last) {
        for (const Expression::Stream& stream : expression_->streams())
          list_.add_rows(frame_->at<float>(stream.place) + position(strip), tile.rows, tile.columns, columns());
      }
    }
    const std::int64_t shares = std::min(strips, kMostShares), share = index - (strips - shares);
    if (share < 0 || next.depth <= 0 || product_->kept_panels_) return;
    const simd::Block stored = rhs.stored(next.of_rhs());
    const std::int64_t begin = stored.rows * share / shares, end = stored.rows * (share + 1) / shares;
    list_.add_rows(corner(rhs, next.batch, next.of_rhs()) + begin * rhs.stride, end - begin, stored.columns,
                   rhs.stride);
  }

  void multiply(const Strip& strip, const float* rhs) const {
    const simd::Block& tile = strip.tile;
    simd::DirectProduct product{.height = tile.rows,
                                .depth = strip.depth,
                                .width = tile.columns,
                                .rhs = rhs,
                                .rhs_stride = product_->factors_.rhs.stride,
                                .out = sums(strip),
                                .out_stride = sums_stride(strip),
                                .accumulate = !strip.is_first,
                                .upcoming = upcoming_,
                                .rhs_is_packed = cut_->packs_rhs,
                                .prefetches = list_.addresses()};
    prepare_lhs(strip, product);
    product_->direct_.multiply(product);

    if (evaluates_ && strip.is_last)
      evaluator_->run_rows(position(strip), tile.rows, tile.columns, columns(), product.out, product.out_stride);
  }

  const DirectProduct* product_;
  const Blocking* cut_;
  const Frame* frame_;
  const Expression* expression_;
  Evaluator* evaluator_;
  std::byte* scratch_;
  Upcoming* upcoming_;
  bool fetches_, fetches_streams_ = false, evaluates_ = false;
  float* home_ = nullptr;  // Where the sums belong, if the epilogue does not change them.
  simd::PrefetchList list_;
};

bool DirectProduct::is_unrivalled(const Factors& factors) {
  constexpr std::int64_t kNarrow = 64, kShort = 32, kSmall = 1 << 21, kMostFloats = 16384;
  const auto& [lhs, rhs, batch] = factors;
  const std::int64_t shorter = std::min(lhs.rows, lhs.columns);
  if ((rhs.transposed ? rhs.rows : shorter) * rhs.columns > kMostFloats) return false;
  return rhs.columns <= kNarrow || shorter <= kShort || lhs.rows * lhs.columns * rhs.columns <= kSmall;
}

bool DirectProduct::suits_large(const Factors& factors, bool fixed) {
  constexpr std::int64_t kMostKeptFloats = 1 << 21;
  const auto& [lhs, rhs, batch] = factors;
  return !lhs.patches && !rhs.patches && (!fixed || (batch == 1 && rhs.rows * rhs.columns <= kMostKeptFloats));
}

DirectProduct::DirectProduct(StepBuilder& step, const Factors& factors, bool fixed)
    : factors_(factors),
      tiny_(is_tiny(factors)),
      cut_(factors, tiny_ ? 1 : step.lowering().threads(), fixed && suits_large(factors, true)) {
  const auto& [lhs, rhs, batch] = factors;
  if (cut_.parts > 1) partials_ = step.write_bytes(cut_.parts * batch * lhs.rows * rhs.columns * 4);
  const std::int64_t rows_of_sums = cut_.parts > 1 ? 0 : cut_.blocks > 1 ? cut_.tile_rows : cut_.strip_rows;
  sums_ = step.reserve_scratch((rows_of_sums * cut_.tile_columns + simd::kGranule) * 4);
  if (cut_.packs_rhs && fixed && suits_large(factors, true)) {
    kept_panels_ = allocate(rhs.rows * round_up(rhs.columns, direct_.lanes) * 4);
  } else if (cut_.packs_rhs) {
    panels_ = step.reserve_scratch(cut_.block_depth * round_up(cut_.tile_columns, direct_.lanes) * 4);
    packed_piece_ = step.reserve_scratch(sizeof(std::int64_t));
  }
  if (cut_.packs_lhs) {
    turned_ = step.reserve_scratch(cut_.strip_rows * turned_stride(cut_.block_depth) * 4);
    stored_rows_ = step.reserve_scratch(cut_.block_depth * std::int64_t{sizeof(float*)});
  }
}

DirectProduct::Piece DirectProduct::piece_at(std::int64_t number) const {
  const auto next_digit = [&](std::int64_t base) {
    return base == 1 ? 0 : std::exchange(number, number / base) % base;
  };
  const auto& [lhs, rhs, batches] = factors_;
  const std::int64_t block = next_digit(cut_.blocks), row = next_digit(cut_.row_tiles) * cut_.tile_rows;
  const std::int64_t column = next_digit(cut_.column_tiles) * cut_.tile_columns, part = next_digit(cut_.parts);
  const std::int64_t begin = part * cut_.part_depth + block * cut_.block_depth;
  return {.batch = number,
          .part = part,
          .tile = {row, std::min(cut_.tile_rows, lhs.rows - row), column,
                   std::min(cut_.tile_columns, rhs.columns - column)},
          .depth_begin = begin,
          .depth = number < batches ? std::min(cut_.block_depth, lhs.columns - begin) : 0,
          .is_first = block == 0,
          .is_last = block + 1 == cut_.blocks};
}

void DirectProduct::pack_rhs(const Frame& frame, const Piece& piece, float* panels) const {
  const Operand& rhs = factors_.rhs;
  const simd::Block stored = rhs.stored(piece.of_rhs());
  direct_.pack(rhs.matrix(frame, piece.batch) + stored.row * rhs.stride + stored.column, rhs.stride, rhs.transposed,
               piece.depth, piece.tile.columns, panels);
}

float* DirectProduct::kept_panels(const Piece& piece) const {
  return reinterpret_cast<float*>(kept_panels_.get()) + piece.tile.column * factors_.rhs.rows +
         piece.depth_begin * round_up(piece.tile.columns, direct_.lanes);
}

// How many strips one worker must take in a row, or had better.
std::int64_t DirectProduct::strips_together(const Frame& frame, std::int64_t cost) const {
  const std::int64_t threads = frame.workers.pool->size(), strips = pieces() * cut_.strips;
  if (cut_.blocks > 1 || (factors_.batch > 1 && pieces() >= 8 * threads)) return cut_.blocks * cut_.strips;
  // A power of two of ranges for each thread is likeliest to come out even.
  const std::int64_t least = frame.range_length(strips, cost, 1);
  if (least == strips) return strips;
  const std::uint64_t ranges_of_thread = std::max<std::int64_t>(divide_up(strips, least) / threads, 1);
  return std::max(least, divide_up(strips, threads * static_cast<std::int64_t>(std::bit_floor(ranges_of_thread))));
}

// For one row, setting up a worker would take a quarter as long as the product.
void DirectProduct::run_in_one_call(const Frame& frame, const Expression& expression) const {
  const auto& [lhs, rhs, batch] = factors_;
  const std::optional<Place> home = expression.passes_through_to();
  float* out = home ? frame.at<float>(*home) : reinterpret_cast<float*>(frame.workers.scratch + sums_);
  direct_.multiply({.height = lhs.rows,
                    .depth = lhs.columns,
                    .width = rhs.columns,
                    .lhs = frame.at<float>(lhs.place),
                    .rhs = frame.at<float>(rhs.place),
                    .rhs_stride = rhs.stride,
                    .out = out,
                    .out_stride = rhs.columns,
                    .lhs_row_stride = lhs.transposed ? 1 : lhs.stride,
                    .lhs_depth_stride = lhs.transposed ? lhs.stride : 1});
  if (expression.only_stores_to()) return;
  Evaluator(expression, frame, frame.workers.scratch).run(0, lhs.rows * rhs.columns, out);
  expression.add_up_ranges(frame, 1);
}

void DirectProduct::run(const Frame& frame, const Epilogue& epilogue) const {
  if (tiny_ && pieces() * cut_.strips == 1 && !cut_.packs_lhs && !cut_.packs_rhs)
    return run_in_one_call(frame, epilogue.expression());
  const std::int64_t piece_floats = cut_.block_depth * cut_.tile_columns;
  if (kept_panels_ && frame.fixed_changed) {
    frame.for_each_range(pieces(), piece_floats, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      for (std::int64_t number = begin; number < end; ++number) {
        const Piece piece = piece_at(number);
        if (piece.tile.row == 0 && piece.depth > 0) pack_rhs(frame, piece, kept_panels(piece));
      }
    });
  } else if (!kept_panels_ && cut_.packs_rhs) {
    // A worker keeps what it has packed from one range to the next.
    for (int worker = 0; worker < (tiny_ ? 1 : frame.workers.pool->size()); ++worker)
      *reinterpret_cast<std::int64_t*>(frame.workers.scratch + worker * frame.workers.scratch_bytes + packed_piece_) =
          -1;
  }

  const std::int64_t cost =
      tiny_ ? 0 : cut_.strip_rows * round_up(cut_.tile_columns, direct_.lanes) * (1 + cut_.block_depth / 16);
  const Expression& expression = epilogue.expression();
  expression.for_each_range(frame, pieces() * cut_.strips, cost, strips_together(frame, cost),
                            [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
                              Worker(*this, frame, expression, evaluator, scratch).run(begin, end);
                            });
  if (cut_.parts > 1) epilogue.run_on_sum(frame, frame.at<float>(partials_), cut_.parts);
}

}  // namespace kerata::backends::cpu
