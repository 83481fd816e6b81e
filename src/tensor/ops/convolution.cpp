#include <algorithm>

#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/ops/spatial.h"

namespace kerata {

void list_options(auto& option, ConvOptions& options) {
  option("strides", options.strides);
  option("padding", options.padding);
  option("data_format", options.data_format);
  option("dilation_rate", options.dilation_rate);
}

void list_options(auto& option, ConvTransposeOptions& options) {
  option("strides", options.strides);
  option("padding", options.padding);
  option("output_padding", options.output_padding);
  option("data_format", options.data_format);
  option("dilation_rate", options.dilation_rate);
}

namespace {

// The operands and the options that a convolution and its transpose share, checked.
struct Convolution {
  Convolution(const Tensor& inputs, const Tensor& weights, const auto& options)
      : rank(tensor::spatial_rank(inputs)),
        format(options.data_format),
        x(tensor::to_channels_last(inputs, format)),
        kernel(weights),
        spec{options.strides.resolve(rank, "strides"), options.dilation_rate.resolve(rank, "dilation_rate")} {
    if (kernel.rank() != x.rank() || kernel.shape().elements() == 0) {
      reject("expected a kernel with {} axes, as the inputs have, none of them empty, found {}", x.rank(),
             kernel.shape());
    }
    if (!is_float(kernel.dtype())) reject("expected a kernel of floats, found {}; cast it", to_string(kernel.dtype()));
    for (int i = 0; i < rank; ++i) spans.push_back(tensor::dilated(kernel.shape()[i], spec.dilation[i]));
  }

  // The result of `op` on the inputs and the kernel, in the kernel's type and the inputs' format.
  Tensor apply(const std::function<graph::Value(const graph::Value&, const graph::Value&)>& op) const {
    const Tensor a = tensor::widen(x, kernel.dtype()), b = tensor::widen(kernel);
    const Tensor y = tensor::build([&] {
      const graph::Value first = tensor::node(a);  // Named, so that the order of captures is fixed.
      return op(first, tensor::node(b));
    });
    return tensor::from_channels_last(cast(y, kernel.dtype()), format);
  }

  Tensor forward(Padding padding) {
    const std::int64_t channels = x.shape()[-1], depth = kernel.shape()[-2];
    if (channels == 0 || channels % depth != 0) {
      reject("the kernel {} takes {} channels, or a multiple in groups, found {}", kernel.shape(), depth, channels);
    }
    spec.groups = channels / depth;
    const auto [low, high] = tensor::window_padding(padding, x.shape(), spans, spec.stride);
    spec.pad_low = low;
    spec.pad_high = high;
    return apply([&](const graph::Value& a, const graph::Value& b) { return graph::conv(a, b, spec); });
  }

  // The transpose of the convolution that pads an input of these `sizes` by `before`, and after as it must.
  Tensor transposed(const graph::Sizes& sizes, const graph::Sizes& before) {
    expect_channels(-1);
    Shape reached = x.shape().with(-1, kernel.shape()[-2]);
    graph::PadSpec rest{graph::Sizes(x.rank()), graph::Sizes(x.rank()), graph::Sizes(x.rank())};
    spec.pad_low = before;
    for (int i = 0; i < rank; ++i) {
      const std::int64_t reach = (x.shape()[i + 1] - 1) * spec.stride[i] + spans[i] - before[i];
      spec.pad_high.push_back(std::max<std::int64_t>(reach - sizes[i], 0));
      reached[i + 1] = std::min(sizes[i], reach + spec.stride[i] - 1);  // A longer one would hold a further window.
      rest.high[i + 1] = sizes[i] - reached[i + 1];
    }
    return apply([&](const graph::Value& a, const graph::Value& b) {
      return graph::pad(graph::conv_input_grad(a, b, reached, spec), rest);
    });
  }

  void expect_channels(int kernel_axis) const {
    const std::int64_t taken = kernel.shape()[kernel_axis];
    if (taken != x.shape()[-1])
      reject("the kernel {} takes {} channels, found {}", kernel.shape(), taken, x.shape()[-1]);
  }

  int rank;
  DataFormat format;
  Tensor x, kernel;
  graph::ConvSpec spec;
  graph::Sizes spans;
};

}  // namespace

Tensor conv(const Tensor& inputs, const Tensor& kernel, const ConvOptions& options) {
  KERATA_OPERATION("nn.Conv", conv, inputs, kernel, options);
  return Convolution(inputs, kernel, options).forward(options.padding);
}

Tensor depthwise_conv(const Tensor& inputs, const Tensor& kernel, const ConvOptions& options) {
  KERATA_OPERATION("nn.DepthwiseConv", depthwise_conv, inputs, kernel, options);
  Convolution convolution(inputs, kernel, options);
  convolution.expect_channels(-2);
  convolution.kernel = reshape(kernel, kernel.shape().with(-2, 1).with(-1, -1));
  return convolution.forward(options.padding);
}

Tensor separable_conv(const Tensor& inputs, const Tensor& depthwise_kernel, const Tensor& pointwise_kernel,
                      const ConvOptions& options) {
  KERATA_OPERATION("nn.SeparableConv", separable_conv, inputs, depthwise_kernel, pointwise_kernel, options);
  return conv(depthwise_conv(inputs, depthwise_kernel, options), pointwise_kernel,
              {.data_format = options.data_format});
}

Tensor conv_transpose(const Tensor& inputs, const Tensor& kernel, const ConvTransposeOptions& options) {
  KERATA_OPERATION("nn.ConvTranspose", conv_transpose, inputs, kernel, options);
  Convolution convolution(inputs, kernel, options);
  const bool is_padded = !options.output_padding.given.empty(), is_same = options.padding == Padding::Same;
  const graph::Sizes extra =
      is_padded ? options.output_padding.resolve(convolution.rank, "output_padding", 0) : graph::Sizes{};
  graph::Sizes sizes, before;
  for (int i = 0; i < convolution.rank; ++i) {
    const std::int64_t span = convolution.spans[i], stride = convolution.spec.stride[i];
    // What the last element of the input adds to the output's size. Each other one adds a stride.
    const std::int64_t tail = is_padded ? (is_same ? span % 2 : span) + extra[i] : std::max(is_same ? 0 : span, stride);
    sizes.push_back((convolution.x.shape()[i + 1] - 1) * stride + tail);
    before.push_back(std::max<std::int64_t>(span - tail, 0) / 2);
  }
  return convolution.transposed(sizes, before);
}

Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  if (x.rank() != 4) reject("expected images with 4 axes, found shape {}", x.shape());
  return conv(x, cast(kernel, DType::Float32), options);
}

Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, Size2D output_size, Size2D strides, Size2D pad_before,
                        Size2D dilation_rate) {
  KERATA_OPERATION("kerata", conv2d_transpose, x, kernel, output_size, strides, pad_before, dilation_rate);
  Convolution convolution(x, cast(kernel, DType::Float32),
                          ConvOptions{.strides = strides, .dilation_rate = dilation_rate});
  return convolution.transposed(SpatialSizes(output_size).resolve(2, "output_size"),
                                SpatialSizes(pad_before).resolve(2, "pad_before", 0));
}

}  // namespace kerata
