// Which kind of step computes a product.

#include <cstring>

#include "backends/cpu/products/convolution.h"
#include "backends/cpu/products/direct_product.h"
#include "backends/cpu/products/tiled_product.h"
#include "backends/cpu/products/winograd.h"
#include "backends/cpu/simd/bf16.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {

using graph::Op;

namespace {

bool has_terms(const graph::Node& node) {
  return node.type.bytes() > 0 && node.operands[0]->type.bytes() > 0 && node.operands[1]->type.bytes() > 0;
}

void lower_empty_sums(Lowering& lowering, const graph::Value& node) {
  StepBuilder step(lowering, *node);
  step.finish([out = step.write(node), bytes = node->type.bytes()](const Frame& frame) {
    if (bytes > 0) std::memset(frame.at(out), 0, bytes);
  });
}

void lower_direct_product(Lowering& lowering, const Group& group, bool fixed) {
  StepBuilder step(lowering, group);
  const Factors factors = read_factors(step, *group.anchor);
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

void lower_dot(Lowering& lowering, const Group& group) {
  const Settings& settings = lowering.settings();
  StepBuilder unfinished(lowering, *group.anchor);
  const Factors factors = read_factors(unfinished, *group.anchor);
  const bool fixed = std::ranges::count(settings.fixed, factors.rhs.place.slot) > 0;
  if (DirectProduct::is_unrivalled(factors)) return lower_direct_product(lowering, group, fixed);
  if (settings.precision == Precision::BF16 && settings.matrix_unit) return lower_on_matrix_unit(lowering, group);
  if (fixed && DirectProduct::suits_large(factors, true)) return lower_direct_product(lowering, group, true);
  lower_tiled_product(lowering, group);
}

// Whether read_factors() can make it one product.
bool has_patches(const graph::Node& node) {
  const auto& spec = node.get<graph::ConvSpec>();
  return node.shape().rank() == 4 && spec.groups == 1 &&
         (node.op != Op::ConvInputGrad || spec.stride == graph::Sizes{1, 1});
}

void lower_convolution(Lowering& lowering, const Group& group) {
  // A smaller kernel does not repay the rounding of operands to bfloat16.
  constexpr std::int64_t kLeastWeightsToRound = 16384;
  const graph::Node& node = *group.anchor;
  // The taps of a smaller image lie mostly in the padding, and leaving those out saves more than Winograd's method.
  const std::int64_t least_winograd_pixels = node.op == Op::ConvKernelGrad ? 4 : 9;
  const Settings& settings = lowering.settings();
  const ConvShapes shapes(node);
  const bool is_over_patches = has_patches(node);
  const bool may_be_winograd = is_over_patches && suits_winograd(node);
  if (settings.precision == Precision::BF16) {
    const bool is_large = shapes.kernel.elements() > kLeastWeightsToRound;
    if (settings.matrix_unit && (is_large || may_be_winograd || !is_over_patches || node.op == Op::ConvInputGrad))
      return lower_on_matrix_unit(lowering, group);
    if (simd::bf16() && is_large && is_over_patches) return lower_tiled_product(lowering, group);
  }
  if (may_be_winograd && shapes.input[1] * shapes.input[2] >= least_winograd_pixels)
    return lower_tiled_product(lowering, group);
  (node.op == Op::ConvKernelGrad ? lower_kernel_gradient : lower_convolved_images)(lowering, group);
}

void lower_product(Lowering& lowering, const Group& group) {
  if (!has_terms(*group.anchor)) return lower_empty_sums(lowering, group.anchor);
  (group.anchor->op == Op::Dot ? lower_dot : lower_convolution)(lowering, group);
}

}  // namespace

extern const Kernel kProductKernel{.lower = lower_product, .takes_epilogue = has_terms};

}  // namespace kerata::backends::cpu
