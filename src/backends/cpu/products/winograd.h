#pragma once

#include <functional>
#include <utility>

#include "backends/cpu/products/epilogue.h"
#include "backends/cpu/simd/height_width.h"
#include "backends/cpu/simd/winograd.h"

// Winograd's method for a 3x3 convolution of stride 1, and for its two gradients. The image is cut into tiles, and each
// place in a transformed tile is one matrix product over the channels. That takes 2.25 or 4 times fewer
// multiplications.
namespace kerata::backends::cpu {

struct Winograd {
  double cost = 0;  // As Method counts it.
  std::function<void(const Frame&, const Epilogue&)> run;
};

bool suits_winograd(const graph::Node& node);
Winograd plan_winograd(StepBuilder& step, const Group& group);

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
  void for_each_run(std::int64_t begin, std::int64_t end, const Visit& visit) const {
    for (std::int64_t tile = begin; tile < end;) {
      const std::int64_t row = tile / across_, column = tile % across_;
      const Run run{row / down_, row % down_ * transforms.size, column * transforms.size,
                    std::min(across_ - column, end - tile), tile - begin};
      visit(run);
      tile += run.tiles;
    }
  }

  std::int64_t tiles() const { return images_ * down_ * across_; }
  std::int64_t places() const { return transforms.span * transforms.span; }

  // A run's windows in the input, or its tiles in an array like the result. Both start at a channel of the first pixel.
  simd::SourceSquares windows(const float* input, const Shape& shape, const Run& run) const;
  simd::SourceSquares tiles_of(const float* result, const Shape& shape, const Run& run) const;

  // Transformed squares are kept as one matrix a place, `matrix_stride` apart, with a row for each square.
  simd::SourceSquares from_matrices(const float* row, std::int64_t matrix_stride, std::int64_t row_stride) const;
  simd::TargetSquares to_matrices(float* row, std::int64_t matrix_stride, std::int64_t row_stride) const;
  // Neighbouring matrices then fall into different cache sets.
  static std::int64_t matrix_stride(std::int64_t elements) { return round_up(elements, 32) + 16; }

  // A stretch of an array, to be prefetched a share before each place's product.
  struct Stream {
    std::pair<std::int64_t, std::int64_t> take_share() {
      const std::int64_t first = std::exchange(begin, std::min(begin + share, end));
      return {first, begin};
    }
    void prefetch_share(const float* data) {
      const auto [first, last] = take_share();
      prefetch_floats(data, first, last);
    }

    std::int64_t begin, end, share;
  };
  // The stretches of successive ranges of tiles join up, and none comes later than the tiles that touch it.
  Stream stream(const Shape& shape, std::int64_t begin, std::int64_t end) const;

  // With the transforms of tiles and of the kernel.
  double cost(std::int64_t channels, std::int64_t filters) const;

  simd::WinogradTransforms transforms;

 private:
  simd::SourceSquares squares(const float* images, const Shape& shape, std::int64_t image, std::int64_t top,
                              std::int64_t left) const;

  HeightWidth pad_;
  std::int64_t images_, down_, across_;
};

// A convolution or its input gradient, and a kernel's gradient.
Winograd plan_winograd_images(StepBuilder& step, const graph::Node& node, const TileGrid& grid);
Winograd plan_winograd_kernel(StepBuilder& step, const graph::Node& node, const TileGrid& grid);

}  // namespace kerata::backends::cpu
