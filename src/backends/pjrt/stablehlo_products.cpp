#include "backends/pjrt/stablehlo_ops.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

using HeightWidth = graph::Sizes;

constexpr std::string_view kForwardAxes = "[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]";

// StableHLO's one convolution, which serves for the gradients too.
struct Convolution {
  std::string_view axes;
  HeightWidth stride{1, 1}, pad_low{0, 0}, pad_high{0, 0}, lhs_dilation{1, 1}, rhs_dilation{1, 1};
  std::int64_t feature_groups = 1, batch_groups = 1;

  std::string attributes() const {
    return join({fmt::format("dimension_numbers = #stablehlo.conv<{}>", axes),
                 list_attribute("window_strides", {stride[0], stride[1]}),
                 fmt::format("padding = dense<[[{}, {}], [{}, {}]]> : tensor<2x2xi64>", pad_low[0], pad_high[0],
                             pad_low[1], pad_high[1]),
                 list_attribute("lhs_dilation", {lhs_dilation[0], lhs_dilation[1]}),
                 list_attribute("rhs_dilation", {rhs_dilation[0], rhs_dilation[1]}),
                 fmt::format("feature_group_count = {} : i64", feature_groups),
                 fmt::format("batch_group_count = {} : i64", batch_groups)});
  }
};

// From the first to the last of `count` elements that are `step` apart.
std::int64_t dilated_size(std::int64_t count, std::int64_t step) { return (count - 1) * step + 1; }

Convolution forward_convolution(const graph::ConvSpec& spec) {
  return {.axes = kForwardAxes,
          .stride = spec.stride,
          .pad_low = spec.pad_low,
          .pad_high = spec.pad_high,
          .rhs_dilation = spec.dilation,
          .feature_groups = spec.groups};
}

// The gradient, spread out by the stride, under the mirrored kernel.
Convolution input_convolution(const graph::ConvSpec& spec, const Shape& input, const Shape& kernel,
                              const Shape& output) {
  Convolution conv{.axes = "[b, 0, 1, f]x[0, 1, o, i]->[b, 0, 1, f]",
                   .lhs_dilation = spec.stride,
                   .rhs_dilation = spec.dilation,
                   .feature_groups = spec.groups};
  for (const int i : {0, 1}) {
    conv.pad_low[i] = dilated_size(kernel[i], spec.dilation[i]) - 1 - spec.pad_low[i];
    conv.pad_high[i] = input[i + 1] + spec.pad_low[i] - dilated_size(output[i + 1], spec.stride[i]);
  }
  return conv;
}

// The input under the gradient, with the batch as the axis that is summed over.
Convolution kernel_convolution(const graph::ConvSpec& spec, const Shape& input, const Shape& kernel,
                               const Shape& output) {
  Convolution conv{.axes = "[f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f]",
                   .stride = spec.dilation,
                   .pad_low = spec.pad_low,
                   .rhs_dilation = spec.stride,
                   .batch_groups = spec.groups};
  for (const int i : {0, 1}) {
    conv.pad_high[i] = dilated_size(output[i + 1], spec.stride[i]) + dilated_size(kernel[i], spec.dilation[i]) - 1 -
                       input[i + 1] - spec.pad_low[i];
  }
  return conv;
}

// (height, width, channels / groups, filters) becomes (height, width, channels, filters / groups), mirrored.
Ssa mirror_kernel(MlirWriter& out, Ssa kernel, const Shape& shape, std::int64_t groups, std::string_view element) {
  if (groups > 1) {
    const std::int64_t channels = shape[2];
    const std::int64_t filters = shape[3] / groups;
    const auto type = [&](const Shape& inner) { return tensor_type(shape.slice(0, 2) + inner, element); };
    kernel = out.op("reshape", {kernel}, type({channels, groups, filters}));
    kernel = out.op("transpose", {kernel}, type({groups, channels, filters}),
                    list_attribute("permutation", {0, 1, 3, 2, 4}));
    kernel = out.op("reshape", {kernel}, type({groups * channels, filters}));
  }
  return out.op("reverse", {kernel}, kernel.type, list_attribute("dimensions", {0, 1}));
}

std::string dot_attributes(const graph::DotSpec& spec, int rank) {
  return fmt::format(
      "dot_dimension_numbers = #stablehlo.dot<{}lhs_contracting_dimensions = [{}], rhs_contracting_dimensions = [{}]>",
      rank == 3 ? "lhs_batching_dimensions = [0], rhs_batching_dimensions = [0], " : "",
      rank - (spec.transpose_lhs ? 2 : 1), rank - (spec.transpose_rhs ? 1 : 2));
}

// An operand of a product.
struct Factor {
  Ssa value;
  Shape shape;
  std::string_view element;
};

Ssa transposed(MlirWriter& out, const Factor& x, const graph::Sizes& order) {
  Shape shape = x.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = x.shape[static_cast<int>(order[axis])];
  return out.op("transpose", {x.value}, tensor_type(shape, x.element), list_attribute("permutation", order));
}

}  // namespace

Ssa write_product(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target) {
  const bool full = target.precision == Precision::F32;
  const auto factor = [&](int operand) -> Factor {
    const Shape& shape = node.operands[operand]->shape();
    if (full) return {in[operand], shape, "f32"};
    return {out.op("convert", {in[operand]}, tensor_type(shape, "bf16")), shape, "bf16"};
  };
  const Factor lhs = factor(0);
  const Factor rhs = factor(1);
  if (lhs.shape.elements() == 0 || rhs.shape.elements() == 0) return out.splat(0, node.type);

  const auto product = [&](std::string_view name, const Ssas& operands, const Shape& shape, std::string attributes) {
    // Without this, TPUs and GPUs round float32 operands.
    if (full) attributes += ", precision_config = [#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]";
    return out.op(name, operands, tensor_type(shape, "f32"), attributes);
  };
  const Shape& shape = node.shape();
  if (node.op == graph::Op::Dot) {
    return product("dot_general", {lhs.value, rhs.value}, shape,
                   dot_attributes(node.get<graph::DotSpec>(), shape.rank()));
  }
  const auto& spec = node.get<graph::ConvSpec>();
  if (node.op == graph::Op::Conv) {
    return product("convolution", {lhs.value, rhs.value}, shape, forward_convolution(spec).attributes());
  }

  // Inside a loop, XLA's CPU compiler has a fast convolution only for the forward order of axes.
  const bool reorder = target.platform == Platform::XlaCpu;
  if (node.op == graph::Op::ConvInputGrad) {
    Convolution conv = input_convolution(spec, shape, rhs.shape, lhs.shape);
    Ssa kernel = mirror_kernel(out, rhs.value, rhs.shape, spec.groups, rhs.element);
    if (reorder) {
      conv.axes = kForwardAxes;
      const Shape mirrored{rhs.shape[0], rhs.shape[1], shape[3], rhs.shape[3] / spec.groups};
      kernel = transposed(out, {kernel, mirrored, rhs.element}, {0, 1, 3, 2});
    }
    return product("convolution", {lhs.value, kernel}, shape, conv.attributes());
  }
  Convolution conv = kernel_convolution(spec, lhs.shape, shape, rhs.shape);
  if (!reorder) return product("convolution", {lhs.value, rhs.value}, shape, conv.attributes());
  conv.axes = kForwardAxes;
  const Ssas operands{transposed(out, lhs, {3, 1, 2, 0}), transposed(out, rhs, {1, 2, 0, 3})};
  const Shape by_channel{shape[2], shape[0], shape[1], shape[3]};
  return transposed(out, {product("convolution", operands, by_channel, conv.attributes()), by_channel, "f32"},
                    {1, 2, 0, 3});
}

}  // namespace kerata::backends::pjrt
