// A kernel's gradient, transposed, is the output's gradient, transposed, times each output's patch of the images. So
// the zeros of that gradient are found once for all taps.

#include "backends/cpu/products/kernel_gradient.h"

namespace kerata::backends::cpu {
namespace {

class GradientByPatches {
 public:
  explicit GradientByPatches(const GradientBlock& block)
      : block_(&block), plan_(block.plan), patches_(block.buffer<const float*>(plan_->scratch.patches)) {
    std::fill_n(block.buffer<float>(plan_->scratch.zeros), block.size.channels, 0.0F);
  }

  void add(const Taps::Tile& tile) {
    pixels_ = tile.pixels;
    find_patches(tile);
    for (std::int64_t first = 0; first < pixels_; first += kDepth) {
      const std::int64_t depth = std::min(kDepth, pixels_ - first);
      for (std::int64_t i = 0; i < depth; ++i) rows_[i] = block_->filters_at(tile.first + first + i);
      const float* left = block_->transpose_left(rows_.data(), depth, block_->sums.rows, true);
      for (std::int64_t column = 0; column < block_->sums.columns; column += block_->sums.width) {
        list_what_follows(tile, first, column);
        multiply(left, first, depth, column);
      }
    }
  }

 private:
  static constexpr std::int64_t kDepth = KernelGradient::kDepth;

  // The source of each of the block's taps, for each pixel.
  void find_patches(const Taps::Tile& tile) const {
    std::fill_n(patches_, block_->size.taps * pixels_, block_->buffer<float>(plan_->scratch.zeros));
    auto* sources = block_->buffer<std::int32_t>(plan_->scratch.sources);
    auto* targets = block_->buffer<std::int32_t>(plan_->scratch.targets);
    plan_->single.for_each_box(tile, [&](const Taps::Pairs& pairs) {
      const std::int64_t tap = pairs.tap - block_->first.taps;
      if (tap < 0 || tap >= block_->size.taps) return;
      plan_->single.list_sources(pairs, sources);
      plan_->single.list_targets(pairs, 1, targets);
      const float** of_tap = patches_ + tap * pixels_ + pairs.target - tile.first;
      const float* images = block_->channels_at(pairs.source);
      for (std::int64_t i = 0, count = pairs.count(); i < count; ++i) of_tap[targets[i]] = images + sources[i];
    });
  }

  // Calls `visit(place, width)` for each tap's part of a panel, with its rows in `rows_`.
  template <class Visit>
  void for_each_part(std::int64_t first, std::int64_t depth, std::int64_t column, const Visit& visit) {
    const std::int64_t channels = block_->size.channels;
    const std::int64_t end = std::min(column + block_->sums.width, block_->sums.columns);
    for (std::int64_t at = column, width = 0; at < end; at += width) {
      const std::int64_t channel = at % channels;
      const float* const* of_tap = patches_ + at / channels * pixels_ + first;
      width = std::min(channels - channel, end - at);
      for (std::int64_t i = 0; i < depth; ++i) rows_[i] = of_tap[i] + channel;
      visit(at - column, width);
    }
  }

  // The next panel, and after the last one also the next pixels of the gradient.
  void list_what_follows(const Taps::Tile& tile, std::int64_t first, std::int64_t column) {
    upcoming_.clear();
    column += block_->sums.width;
    if (column >= block_->sums.columns) {
      first = std::min(first + kDepth, pixels_);
      column = 0;
      upcoming_.add_rows(block_->filters_at(tile.first + first), kDepth, block_->size.filters, plan_->whole.filters);
    }
    const std::int64_t depth = std::min(kDepth, pixels_ - first);
    for_each_part(first, depth, column, [&](std::int64_t place, std::int64_t width) {
      for (std::int64_t i = 0; place % simd::kPrefetchedFloats == 0 && i < depth; ++i) upcoming_.add(rows_[i], width);
    });
  }

  void multiply(const float* left, std::int64_t first, std::int64_t depth, std::int64_t column) {
    const auto& [height, all, stride] = block_->sums;
    const std::int64_t columns = std::min(stride, all - column);
    float *panel = block_->buffer<float>(plan_->scratch.right), *sums = block_->panel_of_sums(column);
    for_each_part(first, depth, column, [&](std::int64_t place, std::int64_t width) {
      plan_->packing.copy(rows_.data(), depth, width, panel + place, block_->sums.width);
    });
    if (block_->try_sparse(height, depth, columns, sums, upcoming_.addresses())) return;
    plan_->direct.multiply({.height = height,
                            .depth = depth,
                            .width = columns,
                            .lhs = left,
                            .rhs = panel,
                            .rhs_stride = stride,
                            .out = sums,
                            .out_stride = stride,
                            .accumulate = true,
                            .lhs_row_stride = KernelGradient::kTransposedStride});
  }

  const GradientBlock* block_;
  const KernelGradient* plan_;
  const float** patches_;
  std::int64_t pixels_ = 0;  // Of the tile.
  std::array<const float*, kDepth> rows_{};
  simd::PrefetchList upcoming_;
};

}  // namespace

void add_patches_of_each_pixel(const GradientBlock& block) {
  GradientByPatches gradient(block);
  block.for_each_tile(block.plan->single, [&](const Taps::Tile& tile) { gradient.add(tile); });
}

}  // namespace kerata::backends::cpu
