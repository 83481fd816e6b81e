#pragma once

#include "backends/cpu/products/winograd.h"
#include "backends/cpu/simd/height_width.h"
#include "backends/cpu/simd/winograd.h"

// What the kernels of Winograd's method share.
namespace kerata::backends::cpu {

// With fewer, the transforms cost more than they save.
inline constexpr std::int64_t kLeastWinogradChannels = 12;

// The tiles that cover a batch of results, numbered row after row and image after image.
class TileGrid {
 public:
  // `pad` is how far the first result's window starts before the input.
  TileGrid(const Shape& result, HeightWidth pad, int tile_size);

  // Tiles side by side.
  struct Run {
    std::int64_t image, y, x;  // The first result.
    std::int64_t tiles;
    std::int64_t tiles_before;  // In the range.
  };

  template <class Visit>
  void for_each_run(std::int64_t begin, std::int64_t end, std::int64_t longest, const Visit& visit) const {
    for (std::int64_t tile = begin; tile < end;) {
      const std::int64_t row = tile / across_, column = tile % across_;
      const Run run{row / down_, row % down_ * transforms.size, column * transforms.size,
                    std::min({across_ - column, end - tile, longest}), tile - begin};
      visit(run);
      tile += run.tiles;
    }
  }

  std::int64_t tiles() const { return images_ * down_ * across_; }
  std::int64_t places() const { return transforms.span * transforms.span; }

  // A run's windows in the input.
  simd::SourceSquares windows(const float* input, const Shape& shape, const Run& run) const;

  // Each transforms a range of tiles into rows of `target`. The images start at the first of the channels to take.
  void transform_input(const float* input, const Shape& shape, std::int64_t begin, std::int64_t end,
                       std::int64_t channels, const simd::Matrices& target) const;
  void transform_gradient(const float* gradient, const Shape& shape, std::int64_t begin, std::int64_t end,
                          std::int64_t channels, const simd::Matrices& target) const;

  // Adds the stretch of an array that a range of tiles is about to need. The stretches of successive ranges join up,
  // and none comes later than the tiles that touch it.
  void fetch(const float* images, const Shape& shape, std::int64_t begin, std::int64_t end,
             simd::PrefetchList& list) const;

  // With the transforms of tiles and of the kernel.
  double cost(std::int64_t channels, std::int64_t filters) const;

  simd::WinogradTransforms transforms;
  simd::WinogradProducts products = simd::winograd_products();

 private:
  simd::SourceSquares squares(const float* images, const Shape& shape, std::int64_t image, std::int64_t top,
                              std::int64_t left) const;

  HeightWidth pad_;
  std::int64_t images_, down_, across_;
};

// Room for a matrix at each place: in every worker's scratch, or once for all of them.
class MatrixStore {
 public:
  enum class Owner { Worker, All };

  MatrixStore() = default;
  MatrixStore(StepBuilder& step, const TileGrid& grid, std::int64_t rows, std::int64_t columns, Owner owner);

  simd::Matrices at(const Frame& frame, std::byte* scratch) const {
    simd::Matrices matrices = layout_;
    matrices.data = shared_ ? frame.at<float>(*shared_) : reinterpret_cast<float*>(scratch + in_scratch_);
    return matrices;
  }

 private:
  simd::Matrices layout_;
  std::optional<Place> shared_;
  std::int64_t in_scratch_ = 0;
};

// A convolution or its input gradient, and a kernel's gradient.
Winograd plan_winograd_images(StepBuilder& step, const graph::Node& node, const TileGrid& grid);
Winograd plan_winograd_kernel(StepBuilder& step, const graph::Node& node, const TileGrid& grid);

// A kernel as a convolution sees it. For an input gradient, the stored taps are in reverse order and each is
// transposed.
struct KernelTaps {
  float at(std::int64_t tap, std::int64_t channel, std::int64_t filter) const {
    return reversed ? data[((8 - tap) * filters + filter) * channels + channel]
                    : data[(tap * channels + channel) * filters + filter];
  }

  const float* data;
  std::int64_t channels, filters;
  bool reversed;
};

// Tiles of four round a little of each pixel into the results around its window. This mends those where that shows: an
// empty window's, which must not turn positive before a ReLU, and those beside a window that is not finite.
void mend_tiles_of_four(simd::SourceSquares windows, const KernelTaps& kernel, simd::TargetSquares results,
                        std::int64_t tiles);

}  // namespace kerata::backends::cpu
