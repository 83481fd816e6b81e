#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/spatial.h"

namespace kerata {
namespace {

// The windows of `unfold` and `fold` over an image.
struct UnfoldedWindows {
  UnfoldedWindows(const Shape& image, const SpatialSizes& kernel_size, const SpatialSizes& dilation,
                  const SpatialSizes& padding, const SpatialSizes& stride)
      : margin(padding.resolve(2, "padding", 0)), padded(image) {
    const graph::Sizes taps = kernel_size.resolve(2, "kernel_size"), gaps = dilation.resolve(2, "dilation");
    const graph::Sizes steps = stride.resolve(2, "stride");
    Shape grid = Shape(taps) + image;
    for (const int i : {0, 1}) {
      padded[i] += 2 * margin[i];
      const std::int64_t span = tensor::dilated(taps[i], gaps[i]);
      if (span > padded[i]) reject("a window of {} does not fit an axis of size {}", span, padded[i]);
      grid[i + 2] = (padded[i] - span) / steps[i] + 1;
    }
    if (padded.elements() > INT32_MAX) reject("an image of {} with its padding has too many pixels", padded);
    const auto along = [&](int i) { return iota(grid, i) * gaps[i] + iota(grid, i + 2) * steps[i]; };
    pixels = reshape(along(0) * padded[1] + along(1), {grid.slice(0, 2).elements(), grid.slice(2).elements()});
  }

  graph::Sizes margin;
  Shape padded;
  Tensor pixels;  // (a window's elements, windows): each one's place in the padded image.
};

void expect_blocks(const Tensor& x, std::int64_t block_size) {
  if (x.rank() != 4) reject("expected images with 4 axes, found shape {}", x.shape());
  SpatialSizes(block_size).resolve(2, "block_size", 2);
}

}  // namespace

Tensor unfold(const Tensor& x, const SpatialSizes& kernel_size, const SpatialSizes& dilation,
              const SpatialSizes& padding, const SpatialSizes& stride) {
  KERATA_OPERATION("nn.Unfold", unfold, x, kernel_size, dilation, padding, stride);
  if (x.rank() != 4) reject("expected (batch, channels, height, width), found the shape {}", x.shape());
  const auto [margin, padded, pixels] = UnfoldedWindows(x.shape().slice(2), kernel_size, dilation, padding, stride);
  const std::int64_t batch = x.shape()[0], channels = x.shape()[1];
  const Tensor framed = pad(x, {{0, 0}, {0, 0}, {margin[0], margin[0]}, {margin[1], margin[1]}});
  return reshape(tensor::take_clamped(reshape(framed, {batch, channels, padded.elements()}), pixels, 2),
                 {batch, channels * pixels.shape()[0], pixels.shape()[1]});
}

Tensor fold(const Tensor& x, const SpatialSizes& output_size, const SpatialSizes& kernel_size,
            const SpatialSizes& dilation, const SpatialSizes& padding, const SpatialSizes& stride) {
  KERATA_OPERATION("nn.Fold", fold, x, output_size, kernel_size, dilation, padding, stride);
  const UnfoldedWindows windows(Shape(output_size.resolve(2, "output_size")), kernel_size, dilation, padding, stride);
  const std::int64_t taps = windows.pixels.shape()[0], count = windows.pixels.shape()[1];
  if (x.rank() != 3 || x.shape()[1] % taps != 0 || x.shape()[2] != count) {
    reject("expected (batch, channels * {}, {}) for these windows, found the shape {}", taps, count, x.shape());
  }
  const Shape planes{x.shape()[0], x.shape()[1] / taps};
  const Tensor terms = transpose(reshape(x, planes + Shape{taps * count}), {2, 0, 1});
  const Tensor by_pixel = tensor::scatter_clamped(zeros(Shape{windows.padded.elements()} + planes, x.dtype()),
                                                  ravel(windows.pixels), terms, graph::Combine::Add);
  Tensor y = reshape(transpose(by_pixel, {1, 2, 0}), planes + windows.padded);
  for (const int i : {0, 1}) y = slice(y, i + 2, windows.margin[i], windows.padded[i] - windows.margin[i]);
  return y;
}

// With channels last a pixel's channels are ordered (row, column, channel), and otherwise (channel, row, column).
Tensor depth_to_space(const Tensor& x, std::int64_t block_size, DataFormat data_format) {
  KERATA_OPERATION("nn.DepthToSpace", depth_to_space, x, block_size, data_format);
  expect_blocks(x, block_size);
  const Tensor images = tensor::to_channels_last(x, data_format);
  const Shape pixels = images.shape().slice(0, 3), block{block_size, block_size};
  const Shape depth{images.shape()[3] / block.elements()};
  if (images.shape()[3] % block.elements() != 0) {
    reject("expected a multiple of {} channels, found {}", block.elements(), images.shape()[3]);
  }
  const Tensor spread = data_format == DataFormat::ChannelsLast
                            ? transpose(reshape(images, pixels + block + depth), {0, 1, 3, 2, 4, 5})
                            : transpose(reshape(images, pixels + depth + block), {0, 1, 4, 2, 5, 3});
  return tensor::from_channels_last(
      reshape(spread, {pixels[0], pixels[1] * block_size, pixels[2] * block_size, depth[0]}), data_format);
}

Tensor space_to_depth(const Tensor& x, std::int64_t block_size, DataFormat data_format) {
  KERATA_OPERATION("nn.SpaceToDepth", space_to_depth, x, block_size, data_format);
  expect_blocks(x, block_size);
  const Tensor images = tensor::to_channels_last(x, data_format);
  const Shape& shape = images.shape();
  if (shape[1] % block_size != 0 || shape[2] % block_size != 0) {
    reject("expected a height and a width that are multiples of {}, found {}", block_size, shape.slice(1, 3));
  }
  const std::int64_t rows = shape[1] / block_size, columns = shape[2] / block_size;
  const Tensor blocks =
      transpose(reshape(images, {shape[0], rows, block_size, columns, block_size, shape[3]}),
                data_format == DataFormat::ChannelsLast ? Axes{0, 1, 3, 2, 4, 5} : Axes{0, 1, 3, 5, 2, 4});
  return tensor::from_channels_last(reshape(blocks, {shape[0], rows, columns, blocks.shape().slice(3).elements()}),
                                    data_format);
}

}  // namespace kerata
