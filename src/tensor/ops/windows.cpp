#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"

namespace kerata {

namespace {

graph::Sizes pair_of(Size2D size) { return {size.height, size.width}; }

graph::Value float_node(const Tensor& x) { return tensor::node(x, DType::Float32); }

void expect_four_axes(const Tensor& x, std::string_view what) {
  if (x.rank() != 4) reject("expected {} with 4 axes, found shape {}", what, x.shape());
}

std::int64_t dilated(std::int64_t size, std::int64_t dilation) { return (size - 1) * dilation + 1; }

// Keras's "same": one output for each stride that starts in the image, with the odd element of padding at the end.
template <class Spec>
void pad_to_same(Spec& spec, const Shape& images, const graph::Sizes& window) {
  spec.pad_low = spec.pad_high = {0, 0};
  for (const int i : {0, 1}) {
    if (spec.stride[i] < 1) reject("a stride must be at least 1, found {}", spec.stride[i]);
    const std::int64_t last_start = (images[i + 1] - 1) / spec.stride[i] * spec.stride[i];
    const std::int64_t total = std::max<std::int64_t>(last_start + window[i] - images[i + 1], 0);
    spec.pad_low[i] = total / 2;
    spec.pad_high[i] = total - total / 2;
  }
}

Tensor pool(graph::Reduction reduction, const Tensor& x, Size2D pool_size, Size2D strides, Padding padding) {
  expect_four_axes(x, "images");
  graph::PoolSpec spec{reduction, pair_of(pool_size), pair_of(strides)};
  if (padding == Padding::Same) pad_to_same(spec, x.shape(), spec.window);
  return tensor::build([&] { return graph::reduce_window(float_node(x), spec); });
}

}  // namespace

Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  expect_four_axes(x, "images");
  expect_four_axes(kernel, "a kernel");
  const Shape& taps = kernel.shape();
  graph::ConvSpec spec{.stride = pair_of(options.strides),
                       .dilation = pair_of(options.dilation_rate),
                       .groups = std::max<std::int64_t>(x.shape()[3] / std::max<std::int64_t>(taps[2], 1), 1)};
  if (options.padding == Padding::Same) {
    pad_to_same(spec, x.shape(), {dilated(taps[0], spec.dilation[0]), dilated(taps[1], spec.dilation[1])});
  }
  return tensor::build([&] { return graph::conv(float_node(x), float_node(kernel), spec); });
}

Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, Size2D output_size, Size2D strides, Size2D pad_before,
                        Size2D dilation_rate) {
  expect_four_axes(x, "images");
  expect_four_axes(kernel, "a kernel");
  const Shape output{x.shape()[0], output_size.height, output_size.width, kernel.shape()[2]};
  graph::ConvSpec spec{pair_of(strides), pair_of(dilation_rate), pair_of(pad_before), {0, 0}};
  for (const int i : {0, 1}) {
    const std::int64_t reach = (x.shape()[i + 1] - 1) * spec.stride[i] + dilated(kernel.shape()[i], spec.dilation[i]);
    spec.pad_high[i] = std::max<std::int64_t>(reach - output[i + 1] - spec.pad_low[i], 0);
  }
  return tensor::build([&] { return graph::conv_input_grad(float_node(x), float_node(kernel), output, spec); });
}

Tensor max_pool2d(const Tensor& x, Size2D pool_size, Size2D strides, Padding padding) {
  return pool(graph::Reduction::Max, x, pool_size, strides, padding);
}

Tensor average_pool2d(const Tensor& x, Size2D pool_size, Size2D strides, Padding padding) {
  const Tensor sums = pool(graph::Reduction::Sum, x, pool_size, strides, padding);
  if (padding == Padding::Valid) return sums / (pool_size.height * pool_size.width);
  return sums / pool(graph::Reduction::Sum, ones({1, x.shape()[1], x.shape()[2], 1}), pool_size, strides, padding);
}

}  // namespace kerata
