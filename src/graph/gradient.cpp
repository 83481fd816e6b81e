#include "graph/gradient.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/format.h"
#include "graph/definition.h"
#include "graph/ops.h"

namespace kerata::graph {
namespace {

using NodeSet = std::unordered_set<const Node*>;

bool passes_gradients(const Node& node) {
  const Definition& definition = definition_of(node.op);
  if (has_trait(node.op, kSeveralResults)) return definition.gradients != nullptr;
  return is_float(node.dtype()) && (definition.gradient != nullptr || node.op == Op::Result);
}

// The nodes of `order` through which a change in `active` can flow.
NodeSet active_nodes(const Values& order, NodeSet active) {
  const auto is_active = [&](const Value& operand) { return active.contains(operand.get()); };
  for (const Value& value : order) {
    if (passes_gradients(*value) && std::ranges::any_of(value->operands, is_active)) active.insert(value.get());
  }
  return active;
}

void accumulate(Value& sum, const Value& term) {
  if (term) sum = sum ? sum + term : term;
}

}  // namespace

Type gradient_type(const Value& x) { return {DType::Float32, x->shape()}; }

Value zero_gradient(const Value& x) { return splat(0, gradient_type(x)); }

Values backpropagate(const Values& outputs, const Values& output_gradients, const Values& inputs) {
  NodeSet leaves;
  Serial oldest = next_serial();
  for (const Value& input : inputs) {
    if (!is_float(input->dtype())) reject("there is no gradient with respect to {}", input->type);
    leaves.insert(input.get());
    oldest = std::min(oldest, input->serial);
  }
  const Values order = topological_order(outputs, oldest);
  const NodeSet active = active_nodes(order, leaves);
  std::unordered_map<const Node*, Value> gradients;
  std::unordered_map<const Node*, Values> result_gradients;  // Of the nodes with several results.

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Value &y = outputs[i], &g = output_gradients.at(i);
    if (g->type != gradient_type(y)) reject("the gradient of {} cannot be {}", y->type, g->type);
    if (active.contains(y.get())) accumulate(gradients[y.get()], g);
  }
  for (auto next = order.rbegin(); next != order.rend(); ++next) {
    const Value& y = *next;
    if (!active.contains(y.get()) || leaves.contains(y.get())) continue;
    const Definition& definition = definition_of(y->op);
    Wanted wanted(y->operands.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] = active.contains(y->operands[i].get());

    Values terms(wanted.size());
    if (result_gradients.contains(y.get())) {
      terms = definition.gradients(y, result_gradients[y.get()], wanted);
    } else if (const Value g = gradients[y.get()]; !g) {
      continue;
    } else if (y->op == Op::Result) {
      Values& results = result_gradients[y->operands[0].get()];
      if (results.empty()) results.resize(result_types(*y->operands[0]).size());
      accumulate(results[y->get<int>()], g);
    } else {
      for (std::size_t i = 0; i < wanted.size(); ++i) terms[i] = wanted[i] ? definition.gradient(y, g, i) : nullptr;
    }
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i]) accumulate(gradients[y->operands[i].get()], terms[i]);
    }
  }

  Values found = inputs;
  for (Value& value : found) value = gradients[value.get()] ? gradients[value.get()] : zero_gradient(value);
  return found;
}

}  // namespace kerata::graph
