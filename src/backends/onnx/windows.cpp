#include <limits>
#include <numeric>
#include "backends/onnx/item.h"

namespace kerata::backends::onnx {
namespace {

using graph::Op;

Name in_order(const Step& step, std::size_t operand, const Ints& order) {
  const Item& x = *step.operands[operand];
  if (x.constant.defined() && !x.is_partial) return step.builder.constant(transposed(x.constant, order));
  return step.builder.add("Transpose", {step.whole(operand)}, {{"perm", order}});
}

Name matrix_product(const Step& step) {
  const auto [of_lhs, of_rhs] = step.get<graph::DotSpec>();
  const Ints swapped = step.node.shape.size() == 2 ? Ints{1, 0} : Ints{0, 2, 1};
  return step.builder.add("MatMul", {of_lhs ? in_order(step, 0, swapped) : step.whole(0),
                                     of_rhs ? in_order(step, 1, swapped) : step.whole(1)});
}

// ONNX has the filters first, then the channels.
Name kernel_of(const Step& step) {
  const int rank = step.operands[1]->rank();
  Ints order{rank - 1, rank - 2};
  for (int axis = 0; axis < rank - 2; ++axis) order.push_back(axis);
  return in_order(step, 1, order);
}

struct PaddedImages {
  // The pads are the node's fields from `field` on. Those that depend on an open size cannot be attributes.
  PaddedImages(const Step& step, std::size_t field, double fill) : images(step.whole(0, Layout::First)) {
    Builder& b = step.builder;
    std::vector<graph::Size> both = step.node.fields[field];
    both.insert(both.end(), step.node.fields[field + 1].begin(), step.node.fields[field + 1].end());
    pads = b.examples(both);
    if (b.are_numbers(both)) return;
    Ints axes(both.size() / 2);
    std::iota(axes.begin(), axes.end(), 2);
    images = b.add("Pad", {images, b.sizes(both), b.scalar(fill), b.ints(axes)});
    std::ranges::fill(pads, 0);
  }

  Name images;
  Ints pads;
};

Name pool(const Step& step) {
  Builder& b = step.builder;
  const auto& spec = step.get<graph::PoolSpec>();
  if (!b.are_numbers(step.node.fields[1]) || !b.are_numbers(step.node.fields[2]))
    step.refuse("with a window of an open size");
  const bool is_max = spec.reduction == graph::Reduction::Max;
  const auto [images, pads] = PaddedImages(step, 3, is_max ? -std::numeric_limits<double>::infinity() : 0);
  Attributes attributes{{"kernel_shape", spec.window}, {"strides", spec.stride}, {"pads", pads}};
  if (is_max) return b.add("MaxPool", {images}, attributes);
  attributes.emplace_back("count_include_pad", 1);
  return b.add("Mul", {b.add("AveragePool", {images}, attributes),
                       b.scalar(static_cast<double>(Shape(spec.window).elements()))});
}

Item convolution(const Step& step) {
  Builder& b = step.builder;
  const auto& spec = step.get<graph::ConvSpec>();
  const bool is_transposed = step.node.op == Op::ConvInputGrad;
  const auto& fields = step.node.fields;
  if (!std::all_of(fields.begin(), fields.begin() + (is_transposed ? 4 : 2),
                   [&](const auto& field) { return b.are_numbers(field); }))
    step.refuse("with a window of an open size");
  const auto [images, pads] = PaddedImages(step, 2, 0);
  const Shape kernel = step.shape_of(1), result(b.examples(step.node.shape));
  Attributes attributes{{"strides", spec.stride}, {"dilations", spec.dilation}, {"pads", pads}, {"group", spec.groups}};
  Ints unreached;
  for (int axis = 0; axis < std::ssize(spec.stride); ++axis) {
    const std::int64_t span = (kernel[axis] - 1) * spec.dilation[axis] + 1;
    unreached.push_back((result[axis + 1] + spec.pad_low[axis] + spec.pad_high[axis] - span) % spec.stride[axis]);
  }
  if (is_transposed) attributes.emplace_back("output_padding", unreached);
  const std::string op = is_transposed ? "ConvTranspose" : "Conv";
  const Names inputs{images, kernel_of(step)};
  Item item(step.node, b.add(op, inputs, attributes), Layout::First);
  item.with_bias = [=, &b](const Name& bias) { return b.add(op, {inputs[0], inputs[1], bias}, attributes); };
  return item;
}

}  // namespace

Item write_window_or_product(const Step& step) {
  if (step.node.op == Op::Dot) return {step.node, matrix_product(step)};
  return step.node.op == Op::ReduceWindow ? Item(step.node, pool(step), Layout::First) : convolution(step);
}

}  // namespace kerata::backends::onnx
