#include "backends/cpu/steps/steps.h"

#include "core/format.h"

namespace kerata::backends::cpu {

using graph::Op;

bool takes_epilogue(const graph::Node& node) {
  constexpr std::int64_t kCachedImage = 128 * 1024;
  if (node.type.bytes() == 0) return false;
  if (node.op == Op::ReduceWindow || node.op == Op::MaxPoolGrad)
    return node.shape().slice(1).elements() <= kCachedImage;
  return node.op == Op::Gather || is_own_product(node);
}

void lower_group(Lowering& lowering, const Group& group) {
  if (!group.anchor) return lower_elementwise(lowering, group);
  const graph::Value& node = group.anchor;
  if (is_own_product(*node)) return lower_product(lowering, group);
  switch (node->op) {
    case Op::Reduce: return lower_reduce(lowering, group);
    case Op::Pad: return lower_pad(lowering, node);
    case Op::Concatenate: return lower_concatenate(lowering, node);
    case Op::DynamicSlice: return lower_dynamic_slice(lowering, node);
    case Op::DynamicUpdateSlice: return lower_dynamic_update_slice(lowering, node);
    case Op::Gather: return lower_gather(lowering, group);
    case Op::Scatter: return lower_scatter_add(lowering, node);
    case Op::ReduceWindow:
    case Op::MaxPoolGrad: return lower_pooling(lowering, group);
    case Op::AllReduce: return lowering.alias(node, node->operands[0]);  // Of one replica; see all_reduce.h.
    case Op::Scan: return lower_scan(lowering, node);
    default: break;
  }
  if (!has_trait(node->op, graph::kProduct)) reject("the CPU has no kernel for {}", to_string(node->op));
  {
    lower_with_onednn(lowering, node);
  }
}

}  // namespace kerata::backends::cpu
