#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/operation.h"
#include "tensor/ops/frames.h"
#include "tensor/ops/images.h"

namespace kerata::image {
namespace {

// A Gaussian is the product of one for each axis, so it takes two thin convolutions. `sigmas` holds two scalars.
Tensor smooth(Tensor batch, Size2D size, const Tensors& sigmas, Padding padding) {
  for (const int axis : {0, 1}) {
    const std::int64_t length = axis == 0 ? size.height : size.width;
    tensor::expect_length("the filter's size", length);
    const Shape shape = Shape{1, 1, 1, 1}.with(axis, length);
    const Tensor offset = iota(shape, axis, DType::Float32) - static_cast<double>(length - 1) / 2;
    const Tensor bell = exp(-0.5 * square(offset / sigmas[axis]));
    batch =
        depthwise_conv(batch, broadcast_to(bell / sum(bell), shape.with(2, batch.shape()[3])), {.padding = padding});
  }
  return batch;
}

// Takes the difference of each pixel's neighbours along one axis, and smooths it along the other.
Tensor sobel_slope(const Tensor& padded, int along, int across) {
  const auto shifted = [](const Tensor& x, int axis, int by) { return slice(x, axis, by, x.shape()[axis] - 2 + by); };
  const Tensor rise = shifted(padded, along, 2) - shifted(padded, along, 0);
  return shifted(rise, across, 0) + 2 * shifted(rise, across, 1) + shifted(rise, across, 2);
}

}  // namespace

void list_options(auto& option, SsimOptions& options) {
  option("max_val", options.max_val);
  option("filter_size", options.filter_size);
  option("filter_sigma", options.filter_sigma);
  option("k1", options.k1);
  option("k2", options.k2);
  option("data_format", options.data_format);
}

Tensor gaussian_blur(const Tensor& images, Size2D kernel_size, const Tensor& sigma, DataFormat data_format) {
  // Keras reads only a pair from a file.
  if (sigma.rank() == 0) return gaussian_blur(images, kernel_size, broadcast_to(sigma, {2}), data_format);
  KERATA_OPERATION("image.GaussianBlur", gaussian_blur, images, kernel_size, sigma, data_format);
  expect_float_images(images);
  if (sigma.shape() != Shape{2}) reject("sigma must be one number or two, found the shape {}", sigma.shape());
  const Tensors sigmas = unstack(cast(sigma, DType::Float32));
  return change_batch(images, data_format, [&](const Tensor& batch) {
    return cast(smooth(cast(batch, DType::Float32), kernel_size, sigmas, Padding::Same), images.dtype());
  });
}

Tensor sobel_edges(const Tensor& images, DataFormat data_format) {
  KERATA_OPERATION("image.SobelEdges", sobel_edges, images, data_format);
  return change_batch(images, data_format, [&](const Tensor& batch) {
    const Tensor padded = pad(cast(batch, computed_as(batch.dtype())), {{0, 0}, {1, 1}, {1, 1}, {0, 0}});
    return cast(stack({sobel_slope(padded, 1, 2), sobel_slope(padded, 2, 1)}, -1), images.dtype());
  });
}

Tensor ssim(const Tensor& image1, const Tensor& image2, const SsimOptions& options) {
  KERATA_OPERATION("image.SSIM", ssim, image1, image2, options);
  if (image1.shape() != image2.shape()) {
    reject("expected images of one shape, found {} and {}", image1.shape(), image2.shape());
  }
  const Tensor a = cast(as_batch(image1, options.data_format), DType::Float32);
  const Tensor b = cast(as_batch(image2, options.data_format), DType::Float32);
  if (options.filter_size > std::min(a.shape()[1], a.shape()[2])) {
    reject("a filter_size of {} does not fit into images of shape {}", options.filter_size, image1.shape());
  }
  const auto local_mean = [&](const Tensor& x) {
    return smooth(x, options.filter_size, {options.filter_sigma, options.filter_sigma}, Padding::Valid);
  };
  const auto agreement = [&](const Tensor& product, const Tensor& squares, double k) {
    const double least = k * options.max_val * k * options.max_val;
    return (2 * product + least) / (squares + least);
  };
  const Tensor mean_a = local_mean(a), mean_b = local_mean(b);
  const Tensor product = mean_a * mean_b, squares = square(mean_a) + square(mean_b);
  const Tensor brightness = agreement(product, squares, options.k1);
  const Tensor structure = agreement(local_mean(a * b) - product, local_mean(a * a + b * b) - squares, options.k2);
  const Tensor each = cast(mean(brightness * structure, {1, 2, 3}), image1.dtype());
  return image1.rank() == 3 ? squeeze(each, 0) : each;
}

}  // namespace kerata::image
