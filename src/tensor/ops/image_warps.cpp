#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/operation.h"
#include "tensor/ops/images.h"
#include "tensor/ops/random_draws.h"

namespace kerata::image {
namespace {

// The numbers in `given`, which is of `each` shape once or for each image, as float32 of (images or 1, 1, 1).
Tensors numbers_of_images(std::string_view name, const Tensor& given, const Shape& each, const Tensor& batch) {
  const Shape& shape = given.shape();
  if (shape != each && shape != Shape{1} + each && shape != Shape{batch.shape()[0]} + each) {
    reject("{} must have the shape {}, once or for each of {} images, found {}", name, each, batch.shape()[0], shape);
  }
  const std::int64_t count = shape == each ? 1 : shape[0];
  return unstack(reshape(cast(given, DType::Float32), {count, 1, 1, each.elements()}), {}, -1);
}

using Corners = std::array<ImagePoints, 4>;

Corners corners_of(std::string_view name, const Tensor& points, const Tensor& batch) {
  const Tensors xy = numbers_of_images(name, points, {4, 2}, batch);
  return {{{xy[1], xy[0]}, {xy[3], xy[2]}, {xy[5], xy[4]}, {xy[7], xy[6]}}};
}

// Twice the signed area of the triangle that `point` makes with the two of the first three corners that follow one.
Tensor area_opposite(const Corners& corners, int corner, const ImagePoints& point) {
  const ImagePoints &a = corners[(corner + 1) % 3], &b = corners[(corner + 2) % 3];
  return (b.column - a.column) * (point.row - a.row) - (b.row - a.row) * (point.column - a.column);
}

// A projective map scales a point's three barycentric coordinates by constants, which the fourth corner gives away.
ImagePoints project(const ImagePoints& point, const Corners& from, const Corners& to) {
  Tensor row = 0.0, column = 0.0, total = 0.0;
  for (int corner = 0; corner < 3; ++corner) {
    const Tensor scale = area_opposite(to, corner, to[3]) / area_opposite(from, corner, from[3]);
    const Tensor weight = area_opposite(from, corner, point) * scale;
    row = row + weight * to[corner].row;
    column = column + weight * to[corner].column;
    total = total + weight;
  }
  return {row / total, column / total};
}

}  // namespace

void list_options(auto& option, AffineOptions& options) {
  option("interpolation", options.interpolation);
  option("fill_mode", options.fill_mode);
  option("fill_value", options.fill_value);
  option("data_format", options.data_format);
}

void list_options(auto& option, ElasticOptions& options) {
  option("alpha", options.alpha);
  option("sigma", options.sigma);
  option("interpolation", options.interpolation);
  option("fill_mode", options.fill_mode);
  option("fill_value", options.fill_value);
  option("seed", options.seed);
  option("data_format", options.data_format);
}

Tensor map_coordinates(const Tensor& inputs, const Tensor& coordinates, int order, FillMode fill_mode,
                       double fill_value) {
  KERATA_OPERATION("image.MapCoordinates", map_coordinates, inputs, coordinates, order, fill_mode, fill_value);
  if (inputs.rank() == 0 || coordinates.rank() < 2 || coordinates.shape()[0] != inputs.rank()) {
    reject("coordinates must be (the {} axes of inputs, points...), found {}", inputs.rank(), coordinates.shape());
  }
  if (order != 0 && order != 1) reject("order must be 0 or 1, found {}", order);
  const Interpolation interpolation = order == 0 ? Interpolation::Nearest : Interpolation::Bilinear;
  const Tensors places = split(coordinates, inputs.rank());
  return squeeze(sample(expand_dims(inputs, 0), places, interpolation, fill_mode, fill_value), 0);
}

Tensor affine_transform(const Tensor& images, const Tensor& transform, const AffineOptions& options) {
  KERATA_OPERATION("image.AffineTransform", affine_transform, images, transform, options);
  return change_batch(images, options.data_format, [&](const Tensor& batch) {
    const Tensors t = numbers_of_images("transform", transform, {8}, batch);
    const ImagePoints to = pixel_places(batch.shape());
    const Tensor channel = iota({1, 1, 1, batch.shape()[3]}, 3);
    const auto source = [&](int column, int row, int per_channel, int offset) {
      const Tensor turned = expand_dims(t[row] * to.row + t[column] * to.column, -1);
      return turned + expand_dims(t[per_channel], -1) * channel + expand_dims(t[offset], -1);
    };
    return sample(batch, {source(3, 4, 6, 5), source(0, 1, 7, 2), channel}, options.interpolation, options.fill_mode,
                  options.fill_value);
  });
}

Tensor perspective_transform(const Tensor& images, const Tensor& start_points, const Tensor& end_points,
                             Interpolation interpolation, double fill_value, DataFormat data_format) {
  KERATA_OPERATION("image.PerspectiveTransform", perspective_transform, images, start_points, end_points, interpolation,
                   fill_value, data_format);
  return change_batch(images, data_format, [&](const Tensor& batch) {
    const Corners start = corners_of("start_points", start_points, batch);
    const ImagePoints from = project(pixel_places(batch.shape()), corners_of("end_points", end_points, batch), start);
    return sample(batch, {from.row, from.column}, interpolation, FillMode::Constant, fill_value);
  });
}

// Each point gives two equations, which are linear in the eight numbers once they are multiplied by the divisor.
Tensor homography(const Tensor& start_points, const Tensor& end_points) {
  KERATA_OPERATION("kerata", homography, start_points, end_points);
  const Shape& shape = start_points.shape();
  if (shape != end_points.shape() || shape.rank() < 2 || shape.slice(shape.rank() - 2) != Shape{4, 2}) {
    reject("expected two sets of points of one shape (..., 4, 2), found {} and {}", shape, end_points.shape());
  }
  const Tensor from = cast(end_points, DType::Float32);
  const Tensors to = split(cast(start_points, DType::Float32), 2, -1);
  const Tensor affine = concatenate({from, ones_like(to[0])}, -1), unused = zeros_like(affine);
  const Tensor for_x = concatenate({affine, unused, -to[0] * from}, -1);
  const Tensor for_y = concatenate({unused, affine, -to[1] * from}, -1);
  return squeeze(solve(concatenate({for_x, for_y}, -2), concatenate(to, -2)), -1);
}

Tensor elastic_transform(const Tensor& images, const ElasticOptions& options) {
  KERATA_OPERATION("image.ElasticTransform", elastic_transform, images, options);
  expect_float_images(images);
  if (!(options.sigma > 0 && options.sigma <= 1e4))
    reject("sigma must be above 0 and at most 10000, found {}", options.sigma);
  return change_batch(images, options.data_format, [&](const Tensor& batch) {
    const Tensor noise = random::normal(batch.shape().with(3, 2), {.stddev = options.sigma, .seed = options.seed});
    const std::int64_t kernel_size = static_cast<std::int64_t>(6 * static_cast<float>(options.sigma)) | 1;
    const Tensors shift = unstack(options.alpha * gaussian_blur(noise, kernel_size, options.sigma), {}, -1);
    const ImagePoints to = pixel_places(batch.shape());
    return sample(batch, {to.row + shift[0], to.column + shift[1]}, options.interpolation, options.fill_mode,
                  options.fill_value);
  });
}

}  // namespace kerata::image
