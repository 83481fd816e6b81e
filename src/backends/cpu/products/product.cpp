// Which kind of step computes a product.

#include "backends/cpu/products/direct_product.h"
#include "backends/cpu/products/tiled_product.h"
#include "backends/cpu/products/winograd.h"
#include "backends/cpu/steps/steps.h"
#include "graph/ops.h"

namespace kerata::backends::cpu {

using graph::Op;

namespace {

// An equal node whose images have their padding in memory, where an offset can reach it.
graph::Value with_stored_padding(Lowering& lowering, const graph::Value& node) {
  if (node->op == graph::Op::Dot) return node;
  graph::ConvSpec spec = node->get<graph::ConvSpec>();
  const auto [top, left] = height_width(std::exchange(spec.pad_low, {0, 0}));
  const auto [bottom, right] = height_width(std::exchange(spec.pad_high, {0, 0}));
  if (top + left + bottom + right == 0) return node;
  const graph::Value padded = graph::pad(node->operands[0], {{0, top, left, 0}, {0, bottom, right, 0}, {0, 0, 0, 0}});
  lower_node(lowering, padded);
  return std::make_shared<graph::Node>(node->op, node->type, graph::Values{padded, node->operands[1]}, spec);
}

void lower_direct_product(Lowering& lowering, const Group& group, bool fixed) {
  const graph::Value node = with_stored_padding(lowering, group.anchor);
  StepBuilder step(lowering, group);
  const Factors factors = read_factors(step, *node);
  step.count_flops(factors.flops());
  DirectProduct product(step, factors, fixed);
  step.finish([product = std::move(product), epilogue = Epilogue(step, group)](const Frame& frame) {
    product.run(frame, epilogue);
  });
}

// oneDNN takes no fused ops, so they follow in a step of their own.
void lower_on_matrix_unit(Lowering& lowering, Group group) {
  const graph::Value product = std::exchange(group.anchor, nullptr);
  lower_with_onednn(lowering, product);
  std::erase(group.outputs, product);
  if (!group.outputs.empty()) lower_elementwise(lowering, group);
}

bool is_own_product(const graph::Node& node) {
  if (node.type.bytes() == 0 || node.operands[0]->type.bytes() == 0 || node.operands[1]->type.bytes() == 0)
    return false;
  if (node.op == Op::Dot) return true;
  if (node.shape().rank() != 4) return false;
  const auto& spec = node.get<graph::ConvSpec>();
  if (node.op != Op::ConvInputGrad) return spec.groups == 1;
  // With few columns, finding the patches takes as long as multiplying them, and oneDNN's direct kernels are faster.
  constexpr std::int64_t kLeastColumns = 32;
  return spec.groups == 1 && spec.stride == graph::Sizes{1, 1} &&
         (node.shape()[-1] >= kLeastColumns || suits_winograd(node));
}

void lower_product(Lowering& lowering, const Group& group) {
  const graph::Node& node = *group.anchor;
  const Settings& settings = lowering.settings();
  StepBuilder unfinished(lowering, node);
  const Factors factors = read_factors(unfinished, node);
  if (!suits_winograd(node) && DirectProduct::is_unrivalled(factors))
    return lower_direct_product(lowering, group, false);
  if (settings.precision == Precision::BF16 && settings.matrix_unit) return lower_on_matrix_unit(lowering, group);
  const bool fixed = std::ranges::count(settings.fixed, factors.rhs.place.slot) > 0;
  if (fixed && DirectProduct::suits_large(factors, true)) return lower_direct_product(lowering, group, true);
  lower_tiled_product(lowering, group);
}

}  // namespace

extern const Kernel kProductKernel{
    .lower = lower_product, .supports = is_own_product, .takes_epilogue = [](const graph::Node&) { return true; }};

}  // namespace kerata::backends::cpu
