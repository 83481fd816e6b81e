// Max pooling's gradient only moves each window's gradient to its largest element. So a ReLU's mask and a bias's sum
// can be taken before it, over a fraction of the elements.

#include "graph/ops.h"

namespace kerata::backends::cpu {
namespace {

using graph::Op;

// The largest element of a window is positive just when the window's maximum is.
graph::Value mask_the_windows(const graph::Value& node) {
  const graph::Value &condition = node->operands[0], &unpooled = node->operands[1];
  const graph::Value &x = unpooled->operands[0], &gradient = unpooled->operands[1];
  if (condition->op != Op::Less || condition->operands[1] != x || graph::splat_value(condition->operands[0]) != 0.0 ||
      graph::splat_value(node->operands[2]) != 0.0) {
    return node;
  }
  const auto& spec = unpooled->get<graph::PoolSpec>();
  const graph::Value zero = graph::splat(0, gradient->type);
  const graph::Value passes = graph::binary(Op::Less, zero, graph::reduce_window(x, spec));
  return graph::max_pool_grad(x, graph::select(passes, gradient, zero), spec);
}

graph::Value sum_the_windows(const graph::Value& node) {
  const auto& [reduction, axes] = node->get<graph::ReduceSpec>();
  const graph::Value& unpooled = node->operands[0];
  const int channel_axis = static_cast<int>(unpooled->shape().rank()) - 1;
  const bool by_channel = std::ssize(axes) == channel_axis && axes.back() < channel_axis;
  return reduction == graph::Reduction::Sum && by_channel && unpooled->type.bytes() > 0
             ? graph::reduce(unpooled->operands[1], reduction, axes)
             : node;
}

}  // namespace

graph::Value before_unpooling(const graph::Value& node) {
  if (node->op == Op::Select && node->operands[1]->op == Op::MaxPoolGrad) return mask_the_windows(node);
  return node->op == Op::Reduce && node->operands[0]->op == Op::MaxPoolGrad ? sum_the_windows(node) : node;
}

}  // namespace kerata::backends::cpu
