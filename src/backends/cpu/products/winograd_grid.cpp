#include "backends/cpu/products/winograd_grid.h"

namespace kerata::backends::cpu {

TileGrid::TileGrid(const Shape& result, HeightWidth pad, int tile_size)
    : transforms(simd::winograd_transforms(tile_size)),
      pad_(pad),
      images_(result[0]),
      down_(divide_up(result[1], tile_size)),
      across_(divide_up(result[2], tile_size)) {}

simd::SourceSquares TileGrid::squares(const float* images, const Shape& shape, std::int64_t image, std::int64_t top,
                                      std::int64_t left) const {
  const std::int64_t height = shape[1], width = shape[2], channels = shape[3];
  return {.corner = images + ((image * height + top) * width + left) * channels,
          .row_stride = width * channels,
          .column_stride = channels,
          .square_stride = transforms.size * channels,
          .first_row = -top,
          .end_row = height - top,
          .first_column = -left,
          .end_column = width - left,
          .columns_per_square = transforms.size};
}

simd::SourceSquares TileGrid::windows(const float* input, const Shape& shape, const Run& run) const {
  return squares(input, shape, run.image, run.y - pad_[0], run.x - pad_[1]);
}

void TileGrid::transform_input(const float* input, const Shape& shape, std::int64_t begin, std::int64_t end,
                               std::int64_t channels, const simd::Matrices& target) const {
  for_each_run(begin, end, across_, [&](const Run& run) {
    transforms.of_input(windows(input, shape, run), target.from(run.tiles_before, 0), run.tiles, channels);
  });
}

void TileGrid::transform_gradient(const float* gradient, const Shape& shape, std::int64_t begin, std::int64_t end,
                                  std::int64_t channels, const simd::Matrices& target) const {
  for_each_run(begin, end, across_, [&](const Run& run) {
    transforms.of_result_gradient(squares(gradient, shape, run.image, run.y, run.x), target.from(run.tiles_before, 0),
                                  run.tiles, channels);
  });
}

void TileGrid::fetch(const float* images, const Shape& shape, std::int64_t begin, std::int64_t end,
                     simd::PrefetchList& list) const {
  const std::int64_t elements = shape.elements(), tiles_of_image = down_ * across_, image_size = elements / images_;
  const auto position = [&](std::int64_t tile) {
    tile += 2 * across_;  // A window reaches into the next row of tiles.
    return std::min(tile / tiles_of_image * image_size + tile % tiles_of_image * image_size / tiles_of_image, elements);
  };
  const std::int64_t first = position(begin);
  list.add(images + first, position(end) - first);
}

double TileGrid::cost(std::int64_t channels, std::int64_t filters) const {
  // These are four fifths of the truth, as is the estimate for the sparse method, which leaves out finding the patches.
  constexpr double kPerProduct = 0.95, kPerTransformedVector = 4.5, kPerKernelVector = 8;
  const auto weights = static_cast<double>(channels * divide_up(filters, products.lanes));
  const auto vectors = static_cast<double>(divide_up(channels, products.lanes) + divide_up(filters, products.lanes));
  const double per_weight = static_cast<double>(products.padded_rows(tiles())) * kPerProduct + kPerKernelVector;
  return static_cast<double>(places()) *
         (weights * per_weight + static_cast<double>(tiles()) * vectors * kPerTransformedVector);
}

MatrixStore::MatrixStore(StepBuilder& step, const TileGrid& grid, std::int64_t rows, std::int64_t columns,
                         Owner owner) {
  // What is an odd number of cache lines apart falls into different sets.
  const auto odd_lines = [](std::int64_t floats) { return (divide_up(floats, kCacheLine / 4) | 1) * (kCacheLine / 4); };
  layout_.panel_width = grid.products.panel_width;
  layout_.panel_stride = odd_lines(rows * layout_.panel_width);
  layout_.place_stride = odd_lines(divide_up(columns, layout_.panel_width) * layout_.panel_stride);
  const std::int64_t bytes = grid.places() * layout_.place_stride * 4;
  if (owner == Owner::All) {
    shared_ = step.write_bytes(bytes);
  } else {
    in_scratch_ = step.reserve_scratch(bytes);
  }
}

}  // namespace kerata::backends::cpu
