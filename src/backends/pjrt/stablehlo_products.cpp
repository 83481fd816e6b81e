#include <fmt/ranges.h>

#include <algorithm>

#include "backends/pjrt/activations.h"
#include "backends/pjrt/stablehlo_ops.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

using graph::Sizes;

// "{}" stands for the axes of the window.
struct AxisRoles {
  std::string_view input, kernel, output;
};

constexpr AxisRoles kForwardAxes{"[b, {}, f]", "[{}, i, o]", "[b, {}, f]"};

// StableHLO's one convolution, which serves for the gradients too. An empty list means ones.
struct Convolution {
  AxisRoles axes;
  Sizes stride{}, pad_low{}, pad_high{}, lhs_dilation{}, rhs_dilation{};
  std::int64_t feature_groups = 1, batch_groups = 1;

  std::string attributes() const {
    const Sizes ones(pad_low.size(), 1);
    const std::string spatial = fmt::format("{}", fmt::join(count_up(0, std::ssize(ones)), ", "));
    const auto filled = [&](std::string_view roles) { return fmt::format(fmt::runtime(roles), spatial); };
    return join({fmt::format("dimension_numbers = #stablehlo.conv<{}x{}->{}>", filled(axes.input), filled(axes.kernel),
                             filled(axes.output)),
                 list_attribute("window_strides", stride.empty() ? ones : stride), padding_attribute(pad_low, pad_high),
                 list_attribute("lhs_dilation", lhs_dilation.empty() ? ones : lhs_dilation),
                 list_attribute("rhs_dilation", rhs_dilation),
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
  Convolution conv{.axes = {"[b, {}, f]", "[{}, o, i]", "[b, {}, f]"},
                   .lhs_dilation = spec.stride,
                   .rhs_dilation = spec.dilation,
                   .feature_groups = spec.groups};
  for (int i = 0; i < kernel.rank() - 2; ++i) {
    conv.pad_low.push_back(dilated_size(kernel[i], spec.dilation[i]) - 1 - spec.pad_low[i]);
    conv.pad_high.push_back(input[i + 1] + spec.pad_low[i] - dilated_size(output[i + 1], spec.stride[i]));
  }
  return conv;
}

// The input under the gradient, with the batch as the axis that is summed over.
Convolution kernel_convolution(const graph::ConvSpec& spec, const Shape& input, const Shape& kernel,
                               const Shape& output) {
  Convolution conv{.axes = {"[f, {}, b]", "[i, {}, o]", "[{}, b, f]"},
                   .stride = spec.dilation,
                   .pad_low = spec.pad_low,
                   .rhs_dilation = spec.stride,
                   .batch_groups = spec.groups};
  for (int i = 0; i < kernel.rank() - 2; ++i) {
    conv.pad_high.push_back(dilated_size(output[i + 1], spec.stride[i]) + dilated_size(kernel[i], spec.dilation[i]) -
                            1 - input[i + 1] - spec.pad_low[i]);
  }
  return conv;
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

Factor transposed(MlirWriter& out, const Factor& x, const Sizes& order) {
  Shape shape = x.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = x.shape[static_cast<int>(order[axis])];
  return {out.op("transpose", {x.value}, tensor_type(shape, x.element), list_attribute("permutation", order)), shape,
          x.element};
}

Factor swapped(MlirWriter& out, const Factor& x, int axis, int other) {
  Sizes order = count_up(0, x.shape.rank());
  std::swap(order[axis], order[other]);
  return transposed(out, x, order);
}

// The first axis moves to the place before the last.
Factor with_window_first(MlirWriter& out, const Factor& x) {
  Sizes order = count_up(0, x.shape.rank());
  std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  return transposed(out, x, order);
}

// (window..., channels / groups, filters) becomes (window..., channels, filters / groups), mirrored.
Factor mirror_kernel(MlirWriter& out, Factor kernel, std::int64_t groups) {
  const int axes = kernel.shape.rank() - 2;
  if (groups > 1) {
    const std::int64_t channels = kernel.shape[axes], filters = kernel.shape[axes + 1] / groups;
    const auto reshaped = [&](const Factor& x, const Shape& inner) -> Factor {
      const Shape shape = x.shape.slice(0, axes) + inner;
      return {out.op("reshape", {x.value}, tensor_type(shape, x.element)), shape, x.element};
    };
    kernel = reshaped(swapped(out, reshaped(kernel, {channels, groups, filters}), axes, axes + 1),
                      {groups * channels, filters});
  }
  kernel.value = out.op("reverse", {kernel.value}, kernel.value.type, list_attribute("dimensions", count_up(0, axes)));
  return kernel;
}

}  // namespace

Ssa write_product(MlirWriter& out, const graph::Node& node, const Ssas& in, const Target& target, bool rounds) {
  const bool full = target.precision == Precision::F32 && !std::ranges::all_of(node.operands, was_bf16);
  // cuDNN has no convolution from bfloat16 to float32, and XLA would widen the operands instead.
  rounds |= !full && target.platform == Platform::Gpu && node.op != graph::Op::Dot;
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
    const Ssa result = out.op(name, operands, tensor_type(shape, rounds ? "bf16" : "f32"), attributes);
    return rounds ? out.op("convert", {result}, tensor_type(shape, "f32")) : result;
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
  const int last = shape.rank() - 1;
  if (node.op == graph::Op::ConvInputGrad) {
    Convolution conv = input_convolution(spec, shape, rhs.shape, lhs.shape);
    Factor kernel = mirror_kernel(out, rhs, spec.groups);
    if (reorder) {
      conv.axes = kForwardAxes;
      kernel = swapped(out, kernel, last - 1, last);
    }
    return product("convolution", {lhs.value, kernel.value}, shape, conv.attributes());
  }
  Convolution conv = kernel_convolution(spec, lhs.shape, shape, rhs.shape);
  if (!reorder) return product("convolution", {lhs.value, rhs.value}, shape, conv.attributes());
  conv.axes = kForwardAxes;
  const Ssas operands{swapped(out, lhs, 0, last).value, with_window_first(out, rhs).value};
  const Shape by_channel = Shape{shape[last - 1]} + shape.slice(0, last - 1) + Shape{shape[last]};
  const Ssa convolved = product("convolution", operands, by_channel, conv.attributes());
  return with_window_first(out, {convolved, by_channel, "f32"}).value;
}

}  // namespace kerata::backends::pjrt
