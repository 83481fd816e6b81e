#include "core/format.h"
#include "core/limits.h"
#include "kerata/ops.h"
#include "tensor/operation.h"
#include "tensor/ops/images.h"

namespace kerata::image {
namespace {

using ChannelMap = std::function<Tensors(const Tensor&, const Tensor&, const Tensor&)>;

// `map` takes and gives channels in float32.
Tensor map_three_channels(const Tensor& images, DataFormat format, const ChannelMap& map) {
  return change_batch(images, format, [&](const Tensor& batch) {
    if (batch.shape()[3] != 3)
      reject("expected 3 channels, found {} in the shape {}", batch.shape()[3], images.shape());
    const Tensors channels = unstack(cast(batch, DType::Float32), {}, -1);
    return cast(stack(map(channels[0], channels[1], channels[2]), -1), images.dtype());
  });
}

Tensors luminance_of(const Tensor& red, const Tensor& green, const Tensor& blue) {
  return {0.2989 * red + 0.587 * green + 0.114 * blue};
}

// The hue goes round in six sectors, two on either side of each primary colour.
Tensors hsv_of(const Tensor& red, const Tensor& green, const Tensor& blue) {
  const Tensor value = maximum(maximum(red, green), blue), chroma = value - minimum(minimum(red, green), blue);
  const Tensor is_red = value == red, is_green = value == green;
  const Tensor lean = where(is_red, green - blue, where(is_green, blue - red, red - green));
  const Tensor turn = lean / (6 * where(chroma > 0, chroma, 1)) + where(is_red, 0, where(is_green, 1.0 / 3, 2.0 / 3));
  const Tensor saturation = where(value > 0, chroma / where(value > 0, value, 1), 0);
  return {where(chroma > 0, where(turn < 0, turn + 1, turn), 0), saturation, value};
}

Tensors rgb_of(const Tensor& hue, const Tensor& saturation, const Tensor& value) {
  const Tensor sector = 6 * (hue % 1);
  const auto channel = [&](const Tensor& pure) { return value * (1 - saturation + saturation * clip(pure, 0, 1)); };
  return {channel(abs(sector - 3) - 1), channel(2 - abs(sector - 2)), channel(2 - abs(sector - 4))};
}

}  // namespace

Tensor rgb_to_grayscale(const Tensor& images, DataFormat data_format) {
  KERATA_OPERATION("image.RGBToGrayscale", rgb_to_grayscale, images, data_format);
  return as_batch(images, data_format).shape()[3] == 1 ? images : map_three_channels(images, data_format, luminance_of);
}

Tensor rgb_to_hsv(const Tensor& images, DataFormat data_format) {
  KERATA_OPERATION("image.RGBToHSV", rgb_to_hsv, images, data_format);
  expect_float_images(images);
  return map_three_channels(where(abs(images) < limits_of(images.dtype()).epsilon, 0, images), data_format, hsv_of);
}

Tensor hsv_to_rgb(const Tensor& images, DataFormat data_format) {
  KERATA_OPERATION("image.HSVToRGB", hsv_to_rgb, images, data_format);
  expect_float_images(images);
  return map_three_channels(images, data_format, rgb_of);
}

}  // namespace kerata::image
