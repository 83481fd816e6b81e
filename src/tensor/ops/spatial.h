#pragma once

#include <array>

#include "graph/fields.h"
#include "kerata/ops/windows.h"
#include "tensor/operation.h"

// What the operations over the spatial axes of sequences, images and volumes share.
namespace kerata {

constexpr auto keras_names(DataFormat /*format*/) { return std::array{"channels_last", "channels_first"}; }

Config encode(tensor::Values& values, const SpatialSizes& sizes);
void decode(const tensor::Values& values, const Config& config, SpatialSizes& sizes);

namespace tensor {

// Between a batch in `format` and (batch, spatial axes, channels).
Tensor to_channels_last(const Tensor& x, DataFormat format);
Tensor from_channels_last(const Tensor& x, DataFormat format);

// The number of spatial axes. Throws unless it is from 1 to 3.
int spatial_rank(const Tensor& inputs);

// The elements from a window's first to its last.
inline std::int64_t dilated(std::int64_t size, std::int64_t dilation) { return (size - 1) * dilation + 1; }

struct WindowPadding {
  graph::Sizes low, high;
};

// For windows that cover `spans` elements of `inputs`, whose channels are last.
WindowPadding window_padding(Padding padding, const Shape& inputs, const graph::Sizes& spans,
                             const graph::Sizes& strides);

}  // namespace tensor
}  // namespace kerata
