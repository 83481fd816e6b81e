#pragma once

#include <array>
#include <functional>

#include "kerata/ops/image.h"
#include "tensor/ops/spatial.h"

// What the operations on images share.
namespace kerata::image {

constexpr auto keras_names(Interpolation /*kind*/) {
  return std::array{"bilinear", "nearest", "bicubic", "lanczos3", "lanczos5"};
}
// Also takes "linear", "trilinear", "cubic" and "tricubic".
void decode(const tensor::Values& values, const Config& config, Interpolation& kind);

constexpr auto keras_names(FillMode /*mode*/) { return std::array{"constant", "nearest", "wrap", "mirror", "reflect"}; }

// The Interpolation or the FillMode that has this name in Keras.
template <class Choice>
Choice named(const std::string& name) {
  return tensor::decoded<Choice>({}, name);
}

// One image or several, as (batch, `axes` spatial axes, channels).
Tensor as_batch(const Tensor& images, DataFormat format, int axes = 2);
// What `change` makes of that batch, in the form that `images` had.
Tensor change_batch(const Tensor& images, DataFormat format, const std::function<Tensor(const Tensor&)>& change,
                    int axes = 2);

void expect_float_images(const Tensor& images);

// The values of `table`, which is (batch, an axis for each coordinate, rest...), at points that may lie between or
// beyond its elements. The coordinates are broadcast to (batch, points...); the result is (batch, points..., rest...).
Tensor sample(const Tensor& table, const Tensors& coordinates, Interpolation interpolation, FillMode fill_mode,
              double fill_value);

// The place of each row and each column in a batch of images, as float32 of (1, height, 1) and (1, 1, width).
struct ImagePoints {
  Tensor row, column;
};
ImagePoints pixel_places(const Shape& batch);

}  // namespace kerata::image
