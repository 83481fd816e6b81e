#include "backends/cpu/products/winograd.h"

#include "backends/cpu/simd/direct.h"

namespace kerata::backends::cpu {

using graph::Op;

namespace {

const Shape& kernel_of(const graph::Node& node) {
  return node.op == Op::ConvKernelGrad ? node.shape() : node.operands[1]->shape();
}

// Tiles of four round a little of each pixel into its neighbours. A gradient can bear that, and so can a result that is
// centred on the batch's mean. Any other might have an exact zero, which must not turn positive before a ReLU.
TileGrid choose_grid(const Group& group) {
  const graph::Node& node = *group.anchor;
  const auto has = [&](auto is_wanted) { return std::ranges::any_of(group.members, is_wanted, &graph::Node::op); };
  const bool centred = has([](Op op) { return op == Op::Reduce; }) &&
                       !has([](Op op) { return op == Op::Maximum || graph::is_comparison(op); });
  HeightWidth pad = height_width(node.get<graph::ConvSpec>().pad_low);
  if (node.op == Op::ConvInputGrad) pad = {2 - pad[0], 2 - pad[1]};
  const Shape& result = node.op == Op::ConvKernelGrad ? node.operands[1]->shape() : node.shape();
  const TileGrid small(result, pad, 2), large(result, pad, 4);
  const Shape& kernel = kernel_of(node);
  return (node.op == Op::Conv && !centred) || small.cost(kernel[2], kernel[3]) < large.cost(kernel[2], kernel[3])
             ? small
             : large;
}

}  // namespace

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

simd::SourceSquares TileGrid::tiles_of(const float* result, const Shape& shape, const Run& run) const {
  return squares(result, shape, run.image, run.y, run.x);
}

simd::SourceSquares TileGrid::from_matrices(const float* row, std::int64_t matrix_stride,
                                            std::int64_t row_stride) const {
  return {row, transforms.span * matrix_stride, matrix_stride, row_stride};
}

simd::TargetSquares TileGrid::to_matrices(float* row, std::int64_t matrix_stride, std::int64_t row_stride) const {
  return {row, transforms.span * matrix_stride, matrix_stride, row_stride};
}

TileGrid::Stream TileGrid::stream(const Shape& shape, std::int64_t begin, std::int64_t end) const {
  const std::int64_t elements = shape.elements(), tiles_of_image = down_ * across_, image_size = elements / images_;
  const auto position = [&](std::int64_t tile) {
    tile += 2 * across_;  // A window reaches into the next row of tiles.
    return std::min(tile / tiles_of_image * image_size + tile % tiles_of_image * image_size / tiles_of_image, elements);
  };
  const std::int64_t first = position(begin), last = position(end);
  return {first, last, round_up(divide_up(last - first, places()), kCacheLine / 4)};
}

double TileGrid::cost(std::int64_t channels, std::int64_t filters) const {
  constexpr double kPerProduct = 1.2, kPerTransformedVector = 6, kPerKernelVector = 24;
  const std::int64_t lanes = simd::direct().lanes;
  const auto products = static_cast<double>(channels * divide_up(filters, lanes));
  const auto vectors = static_cast<double>(divide_up(channels, lanes) + divide_up(filters, lanes));
  const double per_tile = products * kPerProduct + vectors * kPerTransformedVector;
  return static_cast<double>(places()) * (static_cast<double>(tiles()) * per_tile + products * kPerKernelVector);
}

bool suits_winograd(const graph::Node& node) {
  // With fewer, the transforms cost more than they save.
  constexpr std::int64_t kLeastChannels = 12;
  if (node.op == Op::Dot) return false;
  const auto& spec = node.get<graph::ConvSpec>();
  const Shape& kernel = kernel_of(node);
  const graph::Sizes ones{1, 1};
  return spec.groups == 1 && spec.stride == ones && spec.dilation == ones && kernel[0] == 3 && kernel[1] == 3 &&
         std::min(kernel[2], kernel[3]) >= kLeastChannels;
}

Winograd plan_winograd(StepBuilder& step, const Group& group) {
  const graph::Node& node = *group.anchor;
  return (node.op == Op::ConvKernelGrad ? plan_winograd_kernel : plan_winograd_images)(step, node, choose_grid(group));
}

}  // namespace kerata::backends::cpu
