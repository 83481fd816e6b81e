#include "nn/layers/resample.h"

#include "tensor/batch_share.h"
#include "tensor/ops/gathers.h"

namespace kerata {
namespace {

// One of the pixels along an axis that a point's value is made of.
struct ResampleTap {
  Tensor index;   // Within the image.
  Tensor inside;  // Whether it was so before the fill mode moved it.
  Tensor weight;
};

ResampleTap make_tap(const Tensor& position, const Tensor& weight, std::int64_t size, const std::string& fill_mode) {
  const Tensor index = cast(position, DType::Int32);
  const Tensor inside = (index >= 0) & (index < size);
  if (fill_mode == "wrap") return {index % size, inside, weight};
  if (fill_mode != "reflect") return {clip(index, 0, size - 1), inside, weight};
  const Tensor phase = index % (2 * size);
  return {minimum(phase, 2 * size - 1 - phase), inside, weight};
}

std::vector<ResampleTap> taps_along(const Tensor& coordinate, std::int64_t size, const RandomWarpOptions& options) {
  if (options.interpolation == "nearest") {
    return {make_tap(sign(coordinate) * floor(abs(coordinate) + 0.5), 1.0, size, options.fill_mode)};
  }
  const Tensor lower = floor(coordinate);
  const Tensor fraction = coordinate - lower;
  return {make_tap(lower, 1.0 - fraction, size, options.fill_mode),
          make_tap(lower + 1.0, fraction, size, options.fill_mode)};
}

}  // namespace

Tensor resample(const Tensor& images, const ImagePoints& points, const RandomWarpOptions& options) {
  const Shape& shape = images.shape();
  const std::int64_t height = shape[1], width = shape[2];
  const Tensor pixels = reshape(images, {-1, shape[3]});
  const Tensor first_row = iota({shape[0], 1, 1}, 0) * height;
  const std::vector<ResampleTap> columns = taps_along(points.column, width, options);

  Tensor result;
  for (const ResampleTap& row : taps_along(points.row, height, options)) {
    for (const ResampleTap& column : columns) {
      Tensor values = tensor::take_clamped(pixels, (first_row + row.index) * width + column.index);
      if (options.fill_mode == "constant") {
        values = where(expand_dims(row.inside & column.inside, -1), values, options.fill_value);
      }
      values = values * expand_dims(row.weight * column.weight, -1);
      result = result.defined() ? result + values : values;
    }
  }
  return tensor::row_by_row(result, {images, points.row, points.column});
}

}  // namespace kerata
