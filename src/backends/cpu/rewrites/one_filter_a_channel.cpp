// A depthwise convolution with several filters for each channel is one with a single filter, on repeated channels.

#include "graph/ops.h"

namespace kerata::backends::cpu {

graph::Value one_filter_a_channel(const graph::Value& node) {
  if (!std::holds_alternative<graph::ConvSpec>(node->attributes) || node->shape().rank() != 4) return node;
  graph::ConvSpec spec = node->get<graph::ConvSpec>();
  const Shape& kernel = node->op == graph::Op::ConvKernelGrad ? node->shape() : node->operands[1]->shape();
  if (spec.groups == 1 || kernel[2] != 1 || kernel[3] <= spec.groups) return node;

  const bool of_input = node->op == graph::Op::ConvInputGrad;
  const Shape& input = of_input ? node->shape() : node->operands[0]->shape();
  const Shape apart = input + Shape{kernel[3] / spec.groups}, repeated = input.with(3, kernel[3]);
  spec.groups = kernel[3];
  if (of_input) {
    const graph::Value of_repeats = graph::conv_input_grad(node->operands[0], node->operands[1], repeated, spec);
    return graph::reduce(graph::reshape(of_repeats, apart), graph::Reduction::Sum, {4});
  }
  const graph::Value x = graph::reshape(graph::broadcast(node->operands[0], apart, {0, 1, 2, 3}), repeated);
  return graph::make(node->op, {x, node->operands[1]}, spec, node->type);
}

}  // namespace kerata::backends::cpu
