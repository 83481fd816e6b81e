#include "backends/pjrt/activations.h"
#include <algorithm>
#include <ranges>
#include "graph/ops.h"
#include "graph/transform.h"

namespace kerata::backends::pjrt {
namespace {

using graph::Op;

bool multiplies(const graph::Node& node) {
  const auto is_product = [](const graph::Node& inner) { return has_trait(inner.op, graph::kProduct); };
  return is_product(node) ||
         std::ranges::any_of(node.bodies, [&](const graph::Body& body) { return contains(*body, is_product); });
}

// Statistics, and sums over the replicas, need their precision, and are small or are gradients of weights.
bool passes_activations_on(const graph::Node& node) { return node.op != Op::Reduce && !is_collective(node.op); }

// What a recurrent layer gives or saves for each step.
bool is_stack_of_activations(const graph::Node& node) {
  if (node.op != Op::Result || node.operands[0]->op != Op::Scan || node.shape().rank() < 3) return false;
  return node.get<int>() >= node.operands[0]->get<graph::ScanSpec>().carries && multiplies(*node.operands[0]);
}

// The gradient of a table of which a batch reads few rows. Its zeros would be most of a step's memory.
bool is_sparse_gradient(const graph::Node& node) {
  constexpr std::int64_t kLeastRatio = 16;
  return node.op == Op::Scatter && node.get<graph::Combine>() == graph::Combine::Add &&
         splat_value(node.operands[0]) == 0 &&
         node.shape().elements() >= kLeastRatio * node.operands[2]->shape().elements();
}

const graph::Node& under_moves(const graph::Value& value) {
  const Op op = value->op;
  const bool only_moves = op == Op::Reshape || op == Op::Transpose || op == Op::Slice || op == Op::Pad;
  return only_moves ? under_moves(value->operands[0]) : *value;
}

}  // namespace

graph::NodeSet bf16_activations(const graph::Graph& graph) {
  const graph::Values order = graph::topological_order(graph.results);
  graph::NodeSet follows, precedes, is_result, stored;
  for (const graph::Value& result : graph.results) is_result.insert(under_moves(result));
  const auto is_activation = [&](const graph::Value& value) { return follows.contains(*value); };
  for (const graph::Value& value : order) {
    if (multiplies(*value) || (passes_activations_on(*value) && std::ranges::any_of(value->operands, is_activation)))
      follows.insert(*value);
  }
  const auto store = [&](const graph::Node& node) {
    const bool is_float32 = !has_trait(node.op, graph::kSeveralResults) && node.dtype() == DType::Float32;
    if (is_float32 && follows.contains(node) && !is_result.contains(node) && node.shape().elements() > 0)
      stored.insert(node);
  };
  for (const graph::Value& value : std::views::reverse(order)) {
    const bool is_product = has_trait(value->op, graph::kProduct), leads_on = precedes.contains(*value);
    const bool joins = value->op == Op::Add && std::ranges::all_of(value->operands, is_activation);
    const bool pools = value->op == Op::ReduceWindow || value->op == Op::MaxPoolGrad;
    if (leads_on && (is_product || joins || pools || is_stack_of_activations(*value))) store(*value);
    if (is_sparse_gradient(*value)) store(*value);
    if (value->op == Op::Scan && multiplies(*value)) {
      const auto& spec = value->get<graph::ScanSpec>();
      for (const graph::Value& input : std::span(value->operands).subspan(spec.carries, spec.inputs)) store(*input);
    }
    for (const graph::Value& operand : value->operands) {
      if (is_product || (pools && leads_on)) store(under_moves(operand));
      if (multiplies(*value) || (leads_on && passes_activations_on(*value))) precedes.insert(*operand);
    }
  }
  return stored;
}

bool was_bf16(const graph::Value& value) {
  const graph::Node& source = under_moves(value);
  return source.op == Op::Convert && source.operands[0]->dtype() == DType::BFloat16;
}

}  // namespace kerata::backends::pjrt
