#pragma once

#include <string>

#include "nn/layers/checks.h"

namespace kerata {

// How a convolution or a pool slides. A sequence is treated as an image of height 1.
struct SlidingWindow {
  // A number stands for each axis of the window.
  template <int Rank>
  static Size2D extent(Size2D size) {
    return Rank == 1 ? Size2D(1, size.width) : size;
  }

  // Lists a size in the form of this rank: [width] or [height, width]. Null leaves it as it is.
  void describe(Fields& fields, std::string_view key, Size2D& value) const;
  Padding padding_mode() const { return padding == "same" ? Padding::Same : Padding::Valid; }
  // The rows and columns that the dilated window covers.
  Size2D span() const;
  // (width) or (height, width).
  Shape shape() const { return rank == 1 ? Shape{size.width} : Shape{size.height, size.width}; }
  // That the window has at least one place in the input.
  void expect_fits(const Shape& input) const;

  // Between (batch, steps, channels) and (batch, 1, steps, channels). Images stay as they are.
  Tensor to_image(const Tensor& x) const { return rank == 1 ? expand_dims(x, 1) : x; }
  Tensor from_image(const Tensor& x) const { return rank == 1 ? squeeze(x, 1) : x; }

  int rank = 2;
  Size2D size = 1;
  Size2D strides = 1;
  std::string padding = "valid";
  Size2D dilation_rate = 1;
};

}  // namespace kerata
