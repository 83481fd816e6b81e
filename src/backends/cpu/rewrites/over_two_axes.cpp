// The kernels of pooling, and most of those of convolution, take images. These are the other windows, said in theirs.

#include "graph/ops.h"

namespace kerata::backends::cpu {
namespace {

// Three axes are pooled within each plane, and then across the planes. The first largest element of a window is the
// first largest of the first plane that holds one, so the gradient splits likewise.
graph::Value pool_planes_then_depth(const graph::Value& node) {
  const auto& spec = node->get<graph::PoolSpec>();
  const auto in_plane = [](const graph::Sizes& sizes) { return graph::Sizes{sizes[1], sizes[2]}; };
  const graph::PoolSpec within{spec.reduction, in_plane(spec.window), in_plane(spec.stride), in_plane(spec.pad_low),
                               in_plane(spec.pad_high)};
  const graph::PoolSpec across{
      spec.reduction, {spec.window[0], 1}, {spec.stride[0], 1}, {spec.pad_low[0], 0}, {spec.pad_high[0], 0}};

  const Shape& x = node->operands[0]->shape();
  const graph::Value planes = graph::reshape(node->operands[0], Shape{x[0] * x[1]} + x.slice(2));
  const graph::Value pooled = graph::reduce_window(planes, within);
  const std::int64_t plane = pooled->shape().slice(1).elements();
  const graph::Value stacks = graph::reshape(pooled, {x[0], x[1], 1, plane});
  if (node->op == graph::Op::ReduceWindow) return graph::reshape(graph::reduce_window(stacks, across), node->shape());

  const graph::Value& given = node->operands[1];
  const graph::Value of_stacks =
      graph::max_pool_grad(stacks, graph::reshape(given, {x[0], given->shape()[1], 1, plane}), across);
  return graph::reshape(graph::max_pool_grad(planes, graph::reshape(of_stacks, pooled->shape()), within), x);
}

graph::Value as_images_of_one_row(const graph::Value& node) {
  const auto with_height = [](const Shape& shape, bool is_kernel) {
    return is_kernel ? Shape{1} + shape : Shape{shape[0], 1} + shape.slice(1);
  };
  graph::Values operands = node->operands;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool is_kernel = i == 1 && (node->op == graph::Op::Conv || node->op == graph::Op::ConvInputGrad);
    operands[i] = graph::reshape(operands[i], with_height(operands[i]->shape(), is_kernel));
  }
  graph::Attributes attributes;
  if (const auto* pool = std::get_if<graph::PoolSpec>(&node->attributes)) {
    attributes = graph::PoolSpec{
        pool->reduction, {1, pool->window[0]}, {1, pool->stride[0]}, {0, pool->pad_low[0]}, {0, pool->pad_high[0]}};
  } else {
    const auto& conv = node->get<graph::ConvSpec>();
    attributes = graph::ConvSpec{
        {1, conv.stride[0]}, {1, conv.dilation[0]}, {0, conv.pad_low[0]}, {0, conv.pad_high[0]}, conv.groups};
  }
  const graph::Type type{node->dtype(), with_height(node->shape(), node->op == graph::Op::ConvKernelGrad)};
  return graph::reshape(graph::make(node->op, operands, attributes, type), node->shape());
}

}  // namespace

graph::Value over_two_axes(const graph::Value& node) {
  const bool pools = std::holds_alternative<graph::PoolSpec>(node->attributes);
  if (!pools && !std::holds_alternative<graph::ConvSpec>(node->attributes)) return node;
  if (node->shape().rank() == 3) return as_images_of_one_row(node);
  return pools && node->shape().rank() == 5 ? pool_planes_then_depth(node) : node;
}

}  // namespace kerata::backends::cpu
