#include "backends/cpu/products/winograd.h"

#include "backends/cpu/products/winograd_grid.h"

namespace kerata::backends::cpu {

using graph::Op;

namespace {

const Shape& kernel_of(const graph::Node& node) {
  return node.op == Op::ConvKernelGrad ? node.shape() : node.operands[1]->shape();
}

TileGrid choose_grid(const graph::Node& node) {
  HeightWidth pad = height_width(node.get<graph::ConvSpec>().pad_low);
  if (node.op == Op::ConvInputGrad) pad = {2 - pad[0], 2 - pad[1]};
  const Shape& result = node.op == Op::ConvKernelGrad ? node.operands[1]->shape() : node.shape();
  const TileGrid small(result, pad, 2), large(result, pad, 4);
  const Shape& kernel = kernel_of(node);
  return small.cost(kernel[2], kernel[3]) < large.cost(kernel[2], kernel[3]) ? small : large;
}

}  // namespace

bool suits_winograd(const graph::Node& node) {
  if (node.op == Op::Dot) return false;
  const auto& spec = node.get<graph::ConvSpec>();
  const Shape& kernel = kernel_of(node);
  const graph::Sizes ones{1, 1};
  return spec.groups == 1 && spec.stride == ones && spec.dilation == ones && kernel[0] == 3 && kernel[1] == 3 &&
         std::min(kernel[2], kernel[3]) >= kLeastWinogradChannels;
}

Winograd plan_winograd(StepBuilder& step, const Group& group) {
  const graph::Node& node = *group.anchor;
  return (node.op == Op::ConvKernelGrad ? plan_winograd_kernel : plan_winograd_images)(step, node, choose_grid(node));
}

}  // namespace kerata::backends::cpu
