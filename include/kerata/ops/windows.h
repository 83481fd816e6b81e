#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "kerata/tensor.h"

/// Convolutions and pools. Inputs are (batch, 1 to 3 spatial axes, channels), unless a `DataFormat` says otherwise.
namespace kerata {

/// A height and a width. One number stands for both.
struct Size2D {
  Size2D(std::int64_t both) : height(both), width(both) {}
  Size2D(std::int64_t height, std::int64_t width) : height(height), width(width) {}
  bool operator==(const Size2D&) const = default;

  std::int64_t height;
  std::int64_t width;
};

/// A number for each spatial axis, or one that stands for all. With none it is Keras's `None`.
struct SpatialSizes {
  SpatialSizes() = default;
  SpatialSizes(std::int64_t all) : given{all} {}
  SpatialSizes(Size2D size) : given{size.height, size.width} {}
  SpatialSizes(std::initializer_list<std::int64_t> each) : given(each) {}
  SpatialSizes(std::vector<std::int64_t> each) : given(std::move(each)) {}

  /// A number for each of so many axes. Throws, naming `option`, if one is below `least` or they do not fit.
  std::vector<std::int64_t> resolve(int axes, std::string_view option, std::int64_t least = 1) const;

  std::vector<std::int64_t> given;
};

/// `Valid` adds none. `Same` adds enough for the output's size to be the input's over the stride, rounded up.
enum class Padding { Valid, Same };

/// Whether the channels follow the spatial axes or the batch's. The kernels' layout is the same for both.
enum class DataFormat { ChannelsLast, ChannelsFirst };

struct ConvOptions {
  SpatialSizes strides = 1;
  Padding padding = Padding::Valid;
  SpatialSizes dilation_rate = 1;
  DataFormat data_format = DataFormat::ChannelsLast;
};

/// `kernel` is (spatial axes, channels / groups, filters), and of the float type that the result gets.
Tensor conv(const Tensor& inputs, const Tensor& kernel, const ConvOptions& options = {});
/// Convolves each channel by itself. `kernel` is (spatial axes, channels, outputs for each).
Tensor depthwise_conv(const Tensor& inputs, const Tensor& kernel, const ConvOptions& options = {});
/// `depthwise_conv`, then a `conv` that mixes the channels.
Tensor separable_conv(const Tensor& inputs, const Tensor& depthwise_kernel, const Tensor& pointwise_kernel,
                      const ConvOptions& options = {});

struct ConvTransposeOptions {
  SpatialSizes strides = 1;
  Padding padding = Padding::Valid;
  SpatialSizes output_padding{};  ///< Lengthens the output. With none, `Same` gives the input's size times the stride.
  SpatialSizes dilation_rate = 1;
  DataFormat data_format = DataFormat::ChannelsLast;
};

/// `kernel` is (spatial axes, filters, channels).
Tensor conv_transpose(const Tensor& inputs, const Tensor& kernel, const ConvTransposeOptions& options = {});

/// With no `strides`, the windows touch. Integers give float32, in all four pools.
Tensor max_pool(const Tensor& inputs, const SpatialSizes& pool_size, const SpatialSizes& strides = {},
                Padding padding = Padding::Valid, DataFormat data_format = DataFormat::ChannelsLast);
/// Padding is left out of the average.
Tensor average_pool(const Tensor& inputs, const SpatialSizes& pool_size, const SpatialSizes& strides = {},
                    Padding padding = Padding::Valid, DataFormat data_format = DataFormat::ChannelsLast);
/// These two cut each axis into `output_size` equal parts, and pool the elements that each part touches.
Tensor adaptive_max_pool(const Tensor& inputs, const SpatialSizes& output_size,
                         DataFormat data_format = DataFormat::ChannelsLast);
Tensor adaptive_average_pool(const Tensor& inputs, const SpatialSizes& output_size,
                             DataFormat data_format = DataFormat::ChannelsLast);

/// From (batch, channels, height, width) to (batch, channels * a window's elements, windows).
Tensor unfold(const Tensor& x, const SpatialSizes& kernel_size, const SpatialSizes& dilation = 1,
              const SpatialSizes& padding = 0, const SpatialSizes& stride = 1);
/// Puts the windows of `unfold` back in their places, and adds them where they overlap.
Tensor fold(const Tensor& x, const SpatialSizes& output_size, const SpatialSizes& kernel_size,
            const SpatialSizes& dilation = 1, const SpatialSizes& padding = 0, const SpatialSizes& stride = 1);
/// Spreads each pixel's channels over a square of pixels.
Tensor depth_to_space(const Tensor& x, std::int64_t block_size, DataFormat data_format = DataFormat::ChannelsLast);
/// The inverse of `depth_to_space`.
Tensor space_to_depth(const Tensor& x, std::int64_t block_size, DataFormat data_format = DataFormat::ChannelsLast);

/// `conv` of images, in float32.
Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});
/// The transpose of a `conv2d` that pads an `output_size` image by `pad_before` at the top and the left, and by what
/// `x`'s size implies at the other ends. `kernel` is (height, width, filters, channels).
Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, Size2D output_size, Size2D strides, Size2D pad_before,
                        Size2D dilation_rate = 1);
/// `max_pool` of images.
Tensor max_pool2d(const Tensor& x, Size2D pool_size, Size2D strides, Padding padding = Padding::Valid);
/// `average_pool` of images.
Tensor average_pool2d(const Tensor& x, Size2D pool_size, Size2D strides, Padding padding = Padding::Valid);

}  // namespace kerata
