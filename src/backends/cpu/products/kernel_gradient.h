#pragma once

#include "backends/cpu/products/convolution.h"

namespace kerata::backends::cpu {

// A kernel's gradient is a matrix with a row for each tap and channel. A block of it stays in cache while a part of the
// pixels adds its products to it.
struct KernelGradient : TapKernels {
  // So many pixels are multiplied at once. Transposed, their rows are further apart, to fall into all cache sets.
  static constexpr std::int64_t kDepth = kSparseDepth, kTransposedStride = kDepth + 16;

  // The operand whose zeros are skipped is the left one. So the last gives transposed sums.
  enum class Skip { Nothing, ZerosOfImages, ZerosOfGradient };

  // A block with several taps has all channels. One with several groups has all of their filters.
  struct Extent {
    std::int64_t rows() const { return taps * channels; }

    std::int64_t taps, channels, filters;
  };

  // A block's sums are kept panel by panel.
  struct Sums {
    std::int64_t floats() const { return rows * round_up(columns, width); }

    std::int64_t rows, columns, width;
  };

  KernelGradient(StepBuilder& step, const Group& group, const ConvShapes& shapes);

  void operator()(const Frame& frame) const;

  bool joins_groups() const { return filters_to_cut > group_filters; }
  std::int64_t blocks() const;
  Sums sums_of(const Extent& size, Skip skip) const;

  Place images, gradient, partials;
  Epilogue epilogue;
  Taps joined, single;
  std::int64_t groups;
  Extent whole, block{};
  // The filters of a group, and those that are cut into blocks: a group's, or all if groups are narrow.
  std::int64_t group_filters, filters_to_cut;
  double work;
  std::int64_t parts = 1;
  struct {
    std::int64_t sums, left, right, staged, sources, targets, rows, masks, patches, zeros;
  } scratch{};

 private:
  void cut(int threads);
  bool can_skip(Skip skip) const;
  Skip choose(const Frame& frame) const;
};

// One task of it.
struct GradientBlock {
  GradientBlock(const KernelGradient& plan, KernelGradient::Skip skip, std::int64_t task, const Frame& frame,
                std::byte* scratch);

  // With no evaluator, the sums go to the task's part.
  void run(Evaluator* evaluator) const;

  template <class T>
  T* buffer(std::int64_t offset) const {
    return in_scratch<T>(scratch, offset);
  }
  float* panel_of_sums(std::int64_t column) const { return buffer<float>(plan->scratch.sums) + column * sums.rows; }
  // The block's first channel of a pixel, and its first filter.
  const float* channels_at(std::int64_t pixel) const {
    const std::int64_t group = pixel * plan->groups + first.filters / plan->group_filters;
    return frame->at<float>(plan->images) + group * plan->whole.channels + first.channels;
  }
  const float* filters_at(std::int64_t pixel) const {
    return frame->at<float>(plan->gradient) + pixel * plan->whole.filters + first.filters;
  }
  template <class Visit>
  void for_each_tile(const Taps& taps, const Visit& visit) const {
    const std::int64_t tiles = taps.tiles();
    for (std::int64_t i = part * tiles / plan->parts; i < (part + 1) * tiles / plan->parts; ++i) visit(taps.tile(i));
  }

  // Transposes `depth` pixels into the left operand, and if asked finds its rows and their nonzeros.
  const float* transpose_left(simd::Rows pixels, std::int64_t depth, std::int64_t height, bool marks) const;
  // Multiplies it with the panel in the scratch, unless that is not finite.
  bool try_sparse(std::int64_t height, std::int64_t depth, std::int64_t columns, float* out,
                  simd::Prefetches upcoming) const;

  const KernelGradient* plan;
  const Frame* frame;
  std::byte* scratch;
  KernelGradient::Skip skip;
  std::int64_t part;
  KernelGradient::Extent first{}, size{};
  KernelGradient::Sums sums{};
};

// The two ways to add up a block. The left operand is the images in one, and the gradient in the other.
void add_pairs_of_each_tap(const GradientBlock& block);
void add_patches_of_each_pixel(const GradientBlock& block);

}  // namespace kerata::backends::cpu
