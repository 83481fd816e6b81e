// A convolution whose window is one pixel is a plain product, with a row for each pixel. So are its gradients.

#include "graph/ops.h"

namespace kerata::backends::cpu {
namespace {

graph::Value as_rows(const graph::Value& x) {
  return graph::reshape(x, {x->shape().with(-1, 1).elements(), x->shape()[-1]});
}

// The pixels that the stride lands on.
graph::Value visited_pixels(const graph::Value& images, const graph::Sizes& stride) {
  const graph::Sizes& sizes = images->shape().sizes();
  return graph::slice(images, {graph::Sizes(sizes.size()), sizes, (Shape{1} + Shape(stride) + Shape{1}).sizes()});
}

// Puts those back, with zeros for the others.
graph::Value among_all_pixels(const graph::Value& visited, const Shape& images, const graph::Sizes& stride) {
  const graph::Sizes none(images.rank());
  graph::PadSpec spec{none, none, none};
  for (int axis = 1; axis + 1 < images.rank(); ++axis) {
    spec.interior[axis] = stride[axis - 1] - 1;
    spec.high[axis] = (images[axis] - 1) % stride[axis - 1];
  }
  return graph::pad(visited, spec);
}

}  // namespace

graph::Value pointwise_as_dot(const graph::Value& node) {
  // With fewer on one side, a vector would be mostly empty.
  constexpr std::int64_t kLeastChannels = 5;
  const auto* spec = std::get_if<graph::ConvSpec>(&node->attributes);
  if (spec == nullptr) return node;
  const graph::Value &first = node->operands[0], &second = node->operands[1];
  const Shape& kernel = node->op == graph::Op::ConvKernelGrad ? node->shape() : second->shape();
  const graph::Sizes none(spec->stride.size());
  if (spec->groups != 1 || spec->pad_low != none || spec->pad_high != none ||
      kernel.elements() != kernel[-2] * kernel[-1] || std::min(kernel[-2], kernel[-1]) < kLeastChannels) {
    return node;
  }
  if (node->op == graph::Op::ConvInputGrad) {
    const graph::Value rows = graph::dot(as_rows(first), as_rows(second), {.transpose_rhs = true});
    return among_all_pixels(graph::reshape(rows, first->shape().with(-1, kernel[-2])), node->shape(), spec->stride);
  }
  const graph::DotSpec how{.transpose_lhs = node->op == graph::Op::ConvKernelGrad};
  return graph::reshape(graph::dot(as_rows(visited_pixels(first, spec->stride)), as_rows(second), how), node->shape());
}

}  // namespace kerata::backends::cpu
