// Each tap's rows of a kernel's gradient are its sources, transposed, times its targets.

#include "backends/cpu/products/kernel_gradient.h"

namespace kerata::backends::cpu {
namespace {

class GradientByPairs {
 public:
  explicit GradientByPairs(const GradientBlock& block) : block_(&block), plan_(block.plan) {}

  void run() {
    block_->for_each_tile(plan_->joined, [&](const Taps::Tile& tile) {
      is_gradient_fetched_ = false;
      plan_->joined.for_each_box(tile, [&](const Taps::Pairs& pairs) { add_box(pairs); });
    });
    upcoming_.clear();
    multiply_waiting();
  }

 private:
  static constexpr std::int64_t kDepth = KernelGradient::kDepth;

  struct Pixels {
    const float* first = nullptr;
    std::array<std::int32_t, kDepth> offsets{};
  };

  // Each product waits until the next is known, and fetches that one's pixels.
  void add_box(const Taps::Pairs& pairs) {
    const KernelGradient::Extent &first = block_->first, &size = block_->size;
    const std::int64_t tap = std::max(pairs.tap, first.taps);
    const std::int64_t height = (std::min(pairs.tap + pairs.taps, first.taps + size.taps) - tap) * size.channels;
    if (height <= 0) return;
    auto* sources = block_->buffer<std::int32_t>(plan_->scratch.sources);
    auto* targets = block_->buffer<std::int32_t>(plan_->scratch.targets);
    plan_->joined.list_sources(pairs, sources);
    plan_->joined.list_targets(pairs, plan_->whole.filters, targets);
    const float *images = block_->channels_at(pairs.source + tap - pairs.tap),
                *gradient = block_->filters_at(pairs.target);
    const std::int64_t channels =
        plan_->joins_groups() ? size.filters / plan_->group_filters * plan_->whole.channels : height;

    const std::int64_t count = pairs.count(), at_once = is_sparse() ? kDepth : even_piece(count, kDepth, 4);
    for (std::int64_t done = 0; done < count; done += at_once) {
      const std::int64_t depth = std::min(at_once, count - done);
      upcoming_.clear();
      for (std::int64_t i = done; i < done + depth; ++i) {
        upcoming_.add(images + sources[i], channels);
        if (!is_gradient_fetched_) upcoming_.add(gradient + targets[i], size.filters);
      }
      multiply_waiting();
      row_ = (tap - first.taps) * size.channels;
      height_ = height;
      depth_ = depth;
      left_.first = images;
      right_.first = gradient;
      std::copy_n(sources + done, depth, left_.offsets.begin());
      std::copy_n(targets + done, depth, right_.offsets.begin());
    }
    is_gradient_fetched_ |= count >= kDepth;
  }

  bool is_sparse() const { return block_->skip != KernelGradient::Skip::Nothing; }

  simd::Rows rows_of(const Pixels& pixels, std::int64_t column) {
    for (std::int64_t i = 0; i < depth_; ++i) rows_[i] = pixels.first + pixels.offsets[i] + column;
    return rows_.data();
  }

  // What to fetch while so many more sums are computed.
  simd::Prefetches share_of(std::int64_t sums) {
    const simd::Prefetches all = upcoming_.addresses();
    const std::int64_t total = height_ * block_->sums.columns, begin = sums_done_ * std::ssize(all) / total;
    sums_done_ = std::min(sums_done_ + sums, total);
    return all.subspan(begin, sums_done_ * std::ssize(all) / total - begin);
  }

  void multiply_waiting() {
    if (depth_ == 0) return;
    const std::int64_t width = block_->sums.width, all = block_->sums.columns;
    // Wide pixels would fall into the same few cache sets.
    const bool is_wide = !plan_->joins_groups() && std::min(all, block_->size.channels) >= kDepth;
    const float* transposed =
        is_sparse() || is_wide ? block_->transpose_left(rows_of(left_, 0), depth_, height_, is_sparse()) : nullptr;
    auto* panel = block_->buffer<float>(plan_->scratch.right);
    sums_done_ = 0;
    for (std::int64_t column = 0; column < all; column += width) {
      const std::int64_t columns = std::min(width, all - column);
      plan_->packing.copy(rows_of(right_, column), depth_, columns, panel, width);
      float* sums = block_->panel_of_sums(column) + row_ * width;
      if (plan_->joins_groups()) {
        multiply_groups(column, columns, panel, sums);
      } else if (!is_sparse() || !block_->try_sparse(height_, depth_, columns, sums, share_of(height_ * columns))) {
        // Whole vectors are the fastest, and the sums beyond the last column are never read.
        multiply_densely(left_.first, transposed, round_up(columns, plan_->direct.lanes), panel, sums);
      }
    }
  }

  void multiply_groups(std::int64_t column, std::int64_t columns, const float* panel, float* sums) {
    const std::int64_t channels = plan_->whole.channels, filters = plan_->group_filters;
    const float* left = left_.first + column / filters * channels;
    if (plan_->are_narrow_groups(channels, filters)) {
      return plan_->narrow.correlate({depth_, columns / filters, channels, filters, left, left_.offsets.data()}, panel,
                                     block_->sums.width, sums);
    }
    for (std::int64_t i = 0; i < columns; i += filters, left += channels)
      multiply_densely(left, nullptr, filters, panel + i, sums + i);
  }

  void multiply_densely(const float* left, const float* transposed, std::int64_t columns, const float* panel,
                        float* sums) {
    constexpr std::int64_t kStripRows = 96, kStride = KernelGradient::kTransposedStride;
    const std::int64_t width = block_->sums.width;
    for (std::int64_t row = 0; row < height_; row += kStripRows) {
      const std::int64_t height = std::min(kStripRows, height_ - row);
      plan_->direct.multiply({.height = height,
                              .depth = depth_,
                              .width = columns,
                              .lhs = transposed != nullptr ? transposed + row * kStride : left + row,
                              .depth_offsets = transposed != nullptr ? nullptr : left_.offsets.data(),
                              .rhs = panel,
                              .rhs_stride = width,
                              .out = sums + row * width,
                              .out_stride = width,
                              .accumulate = true,
                              .lhs_row_stride = transposed != nullptr ? kStride : 1,
                              .prefetches = share_of(height * columns)});
    }
  }

  const GradientBlock* block_;
  const KernelGradient* plan_;
  // The product that waits.
  std::int64_t row_ = 0, height_ = 0, depth_ = 0;
  Pixels left_, right_;
  std::array<const float*, kDepth> rows_{};

  simd::PrefetchList upcoming_;
  std::int64_t sums_done_ = 0;
  bool is_gradient_fetched_ = false;  // That of the tile.
};

}  // namespace

void add_pairs_of_each_tap(const GradientBlock& block) { GradientByPairs(block).run(); }

}  // namespace kerata::backends::cpu
