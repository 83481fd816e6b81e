// The composites of graph/attention.h.

#include "graph/attention.h"

#include "backends/cpu/attention/problem.h"
#include "backends/cpu/steps/steps.h"
#include "core/format.h"
#include "graph/ops.h"

namespace kerata::backends::cpu {
namespace {

bool is_attention_gradient(const graph::Node& node) {
  return node.get<graph::CompositeSpec>().name == graph::attention::kGradientName;
}

std::size_t first_attention_operand(const graph::Node& node) {
  return is_attention_gradient(node) ? graph::attention::kFirstOperand : 0;
}

bool supports_attention(const graph::Node& node) {
  namespace at = graph::attention;
  const auto& spec = node.get<graph::CompositeSpec>();
  const std::size_t first = first_attention_operand(node);
  if ((spec.name != at::kName && spec.name != at::kGradientName) || spec.options.size() != at::kOptions ||
      node.operands.size() < first + at::kFirstMask) {
    return false;
  }
  const auto in = std::span(node.operands).subspan(first);
  const std::size_t masks = in.size() - at::kFirstMask;
  const Shape &q = in[at::kQuery]->shape(), &k = in[at::kKey]->shape(), &v = in[at::kValue]->shape();
  const auto is_empty = [](const graph::Value& x) { return x->type.bytes() == 0; };
  if (masks > attention::Problem::kMostMasks || std::ranges::any_of(in, is_empty) || q.rank() < 3 ||
      k.rank() != q.rank() || v.rank() != q.rank() || q[-2] % k[-2] != 0) {
    return false;
  }
  // With fewer keys the scores are small, and storing them is faster than computing them twice.
  constexpr std::int64_t kLeastKeys = 64;
  if (k[-3] * (spec.options[at::kIsCausal] != 0 ? 2 : 1) < std::max(kLeastKeys, q[-1])) return false;
  // The mean of the values is found apart from the weights.
  const bool drops = graph::splat_value(in[at::kKept]) != 1.0 || graph::splat_value(in[at::kKeptFactor]) != 1.0;
  if (drops && spec.options[at::kGivesZeros] == 0) return false;

  const auto floats = [&](const Shape& last) { return graph::Type{DType::Float32, q.slice(0, -3) + last}; };
  const graph::Type scalar, query = floats(q.slice(-3)), key = floats({k[-3], k[-2], q[-1]});
  const graph::Type value = floats({k[-3], k[-2], v[-1]}), output = floats({q[-3], q[-2], v[-1]});
  const graph::Type pairs = floats({q[-2], q[-3], k[-3]}), flags{DType::Bool, pairs.shape};
  const graph::Type per_query = floats({q[-2], q[-3], 1});
  graph::Types operands{query, key, value, pairs, scalar, scalar, flags, scalar};
  operands.insert(operands.end(), masks, flags);
  const graph::Types results = graph::result_types(node);
  if (!is_attention_gradient(node)) {
    return graph::types_of(node.operands) == operands && results == graph::Types{output, per_query, per_query};
  }
  operands.insert(operands.begin(), {output, per_query, per_query, output});
  return graph::types_of(node.operands) == operands &&
         (results == graph::Types{query, key, value} || results == graph::Types{query, key, value, pairs});
}

void lower_attention(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  const auto in = std::span(node->operands).subspan(first_attention_operand(*node));
  StepBuilder step(lowering, fmt::format("{} {} {}", node->get<graph::CompositeSpec>().name,
                                         in[graph::attention::kQuery]->shape(), in[graph::attention::kKey]->shape()));
  (is_attention_gradient(*node) ? attention::lower_backward : attention::lower_forward)(step, node);
}

}  // namespace

extern const Kernel kAttentionKernel{.lower = lower_attention, .supports = supports_attention};

}  // namespace kerata::backends::cpu
