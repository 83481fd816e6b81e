#include "backends/cpu/products/thin_convolution.h"

#include <algorithm>

namespace kerata::backends::cpu {

using graph::Op;

bool ThinConvolution::describes(const graph::Node& node) {
  constexpr std::int64_t kFewChannels = 4;
  if (!std::holds_alternative<graph::ConvSpec>(node.attributes) || node.shape().rank() != 4) return false;
  const auto [spec, input, kernel, output] = ThinConvolution(node);
  if (input.elements() == 0 || kernel.elements() == 0 || output.elements() == 0) return false;
  return spec.groups == 1 ? std::min(kernel[2], kernel[3]) <= kFewChannels : kernel[2] == 1 && kernel[3] == spec.groups;
}

ThinConvolution::ThinConvolution(const graph::Node& node)
    : spec(node.get<graph::ConvSpec>()),
      input(node.op == Op::ConvInputGrad ? node.shape() : node.operands[0]->shape()),
      kernel(node.op == Op::ConvKernelGrad ? node.shape() : node.operands[1]->shape()),
      output(node.op == Op::Conv ? node.shape() : node.operands[node.op == Op::ConvKernelGrad ? 1 : 0]->shape()) {}

// The rows must stay in a core's cache, and be long enough to repay the start of an expression.
bool takes_prologue(const graph::Node& node, const graph::Value& operand) {
  constexpr std::int64_t kShortestRow = 256, kMostFloats = 1 << 16;
  if (!ThinConvolution::describes(node) || (node.op != Op::ConvKernelGrad && operand == node.operands[1])) return false;
  const std::int64_t row = operand->shape().slice(2).elements();
  return row >= kShortestRow && row <= kMostFloats / ThinConvolution(node).rows_reached();
}

}  // namespace kerata::backends::cpu
