#pragma once

#include "kerata/tensor.h"

namespace kerata {

/// A height and a width. One number stands for both.
struct Size2D {
  Size2D(std::int64_t both) : height(both), width(both) {}
  Size2D(std::int64_t height, std::int64_t width) : height(height), width(width) {}
  bool operator==(const Size2D&) const = default;

  std::int64_t height;
  std::int64_t width;
};

/// `Valid` adds none. `Same` adds enough for the output's size to be the input's over the stride, rounded up.
enum class Padding { Valid, Same };

struct ConvOptions {
  Size2D strides = 1;
  Padding padding = Padding::Valid;
  Size2D dilation_rate = 1;
};

/// `x` is (batch, height, width, channels) and `kernel` is (height, width, channels / groups, filters).
Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});
/// The transpose of a `conv2d` that pads an `output_size` image by `pad_before` at the top and the left, and by what
/// `x`'s size implies at the other ends. `kernel` is (height, width, filters, channels).
Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, Size2D output_size, Size2D strides, Size2D pad_before,
                        Size2D dilation_rate = 1);
/// `x` is (batch, height, width, channels), here and in the next.
Tensor max_pool2d(const Tensor& x, Size2D pool_size, Size2D strides, Padding padding = Padding::Valid);
/// Padding is left out of the average.
Tensor average_pool2d(const Tensor& x, Size2D pool_size, Size2D strides, Padding padding = Padding::Valid);

}  // namespace kerata
