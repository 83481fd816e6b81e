#include "graph/gradient.h"

#include <algorithm>

#include "core/format.h"
#include "graph/definition.h"
#include "graph/node_map.h"
#include "graph/ops.h"

namespace kerata::graph {
namespace {

bool passes_gradients(const Node& node) {
  const Definition& definition = definition_of(node.op);
  const bool has_rule = definition.gradient != nullptr || definition.gradients != nullptr || node.op == Op::Result;
  return has_rule && (is_float(node.dtype()) || has_trait(node.op, kSeveralResults));
}

// The nodes of `order` through which a change in `active` can flow.
NodeSet active_nodes(const Values& order, const Values& inputs) {
  NodeSet active;
  for (const Value& input : inputs) active.insert(*input);
  const auto is_active = [&](const Value& operand) { return active.contains(*operand); };
  for (const Value& value : order) {
    if (passes_gradients(*value) && std::ranges::any_of(value->operands, is_active)) active.insert(*value);
  }
  return active;
}

// A gradient that is plainly zero is dropped, lest it meet an infinite slope.
void accumulate(Value& sum, const Value& term) {
  if (term && splat_value(term) != 0.0) sum = sum ? sum + term : term;
}

}  // namespace

std::vector<bool> reached_parameters(const Graph& body, const Values& result_gradients, int carries) {
  NodeMap<Value> earlier;  // What the iteration before gave for each carry.
  for (int i = 0; i < carries; ++i) earlier[*body.parameters[i]] = body.results[i];
  Values pending;
  for (std::size_t i = 0; i < result_gradients.size(); ++i) {
    if (result_gradients[i]) pending.push_back(body.results[i]);
  }
  NodeSet reached;
  while (!pending.empty()) {
    const Value value = std::move(pending.back());
    pending.pop_back();
    if (!is_float(value->dtype()) || !reached.insert(*value)) continue;
    if (earlier.contains(*value)) pending.push_back(earlier[*value]);
    if (passes_gradients(*value)) pending.insert(pending.end(), value->operands.begin(), value->operands.end());
  }
  std::vector<bool> flags(body.parameters.size());
  for (std::size_t i = 0; i < flags.size(); ++i) flags[i] = reached.contains(*body.parameters[i]);
  return flags;
}

Type gradient_type(const Value& x) { return {DType::Float32, x->shape()}; }

Value zero_gradient(const Value& x) { return splat(0, gradient_type(x)); }

Values backpropagate(const Values& outputs, const Values& output_gradients, const Values& inputs) {
  NodeSet leaves;
  Serial oldest = next_serial();
  for (const Value& input : inputs) {
    if (!is_float(input->dtype())) reject("there is no gradient with respect to {}", input->type);
    leaves.insert(*input);
    oldest = std::min(oldest, input->serial);
  }
  const Values order = topological_order(outputs, oldest);
  const NodeSet active = active_nodes(order, inputs);
  NodeMap<Value> gradients;
  NodeMap<Values> result_gradients;  // Of the nodes with several results.

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Value &y = outputs[i], &g = output_gradients.at(i);
    if (g->type != gradient_type(y)) reject("the gradient of {} cannot be {}", y->type, g->type);
    if (active.contains(*y)) accumulate(gradients[*y], g);
  }
  for (auto next = order.rbegin(); next != order.rend(); ++next) {
    const Value& y = *next;
    if (!active.contains(*y) || leaves.contains(*y)) continue;
    const Definition& definition = definition_of(y->op);
    Wanted wanted(y->operands.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] = active.contains(*y->operands[i]);

    Values terms(wanted.size());
    if (result_gradients.contains(*y)) {
      terms = definition.gradients(y, result_gradients[*y], wanted);
    } else if (const Value g = gradients[*y]; !g) {
      continue;
    } else if (y->op == Op::Result) {
      Values& results = result_gradients[*y->operands[0]];
      if (results.empty()) results.resize(result_types(*y->operands[0]).size());
      accumulate(results[y->get<int>()], g);
    } else if (definition.gradients != nullptr) {
      terms = definition.gradients(y, {g}, wanted);
    } else {
      for (std::size_t i = 0; i < wanted.size(); ++i) terms[i] = wanted[i] ? definition.gradient(y, g, i) : nullptr;
    }
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i]) accumulate(gradients[*y->operands[i]], terms[i]);
    }
  }

  Values found = inputs;
  for (Value& value : found) value = gradients[*value] ? gradients[*value] : zero_gradient(value);
  return found;
}

}  // namespace kerata::graph
