#include "graph/gradient.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "graph/gradient_rules.h"
#include "graph/make_node.h"
#include "graph/ops.h"

namespace kerata::graph {
namespace {

// The nodes of `order` through which a change in `inputs` can flow.
std::unordered_set<Value> active_nodes(const Values& order, const Values& inputs) {
  std::unordered_set<Value> active(inputs.begin(), inputs.end());
  for (const Value& value : order) {
    if (value->dtype() == DType::Float32 && value->op != Op::StopGradient &&
        std::ranges::any_of(value->operands, [&](const Value& operand) { return active.contains(operand); })) {
      active.insert(value);
    }
  }
  return active;
}

}  // namespace

Values backpropagate(const Values& outputs, const Values& output_gradients, const Values& inputs) {
  for (const Value& input : inputs) {
    if (input->dtype() != DType::Float32) reject("there is no gradient with respect to {}", input->type);
  }
  const Values order = topological_order(outputs);
  const std::unordered_set<Value> active = active_nodes(order, inputs);
  const std::unordered_set<Value> leaves(inputs.begin(), inputs.end());
  std::unordered_map<Value, Value> gradients;
  std::unordered_map<Value, Values> result_gradients;  // By Scan.
  const auto accumulate = [](Value& sum, const Value& term) {
    if (term) sum = sum ? sum + term : term;
  };

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    expect_type(Op::Add, output_gradients.at(i), outputs[i]->type);
    if (active.contains(outputs[i])) accumulate(gradients[outputs[i]], output_gradients[i]);
  }
  for (auto next = order.rbegin(); next != order.rend(); ++next) {
    const Value& y = *next;
    std::vector<bool> wanted;
    for (const Value& operand : y->operands) wanted.push_back(active.contains(operand));

    if (result_gradients.contains(y)) {
      const Values terms = scan_gradients(y, result_gradients[y], wanted);
      for (std::size_t i = 0; i < terms.size(); ++i) accumulate(gradients[y->operands[i]], terms[i]);
    } else if (const Value g = gradients[y]; !g || leaves.contains(y)) {
      continue;
    } else if (y->op == Op::Result) {
      Values& results = result_gradients[y->operands[0]];
      results.resize(y->operands[0]->get<ScanSpec>().body->results.size());
      accumulate(results[y->get<int>()], g);
    } else {
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i]) accumulate(gradients[y->operands[i]], operand_gradient(y, g, i));
      }
    }
  }

  Values found;
  for (const Value& input : inputs) found.push_back(gradients[input] ? gradients[input] : splat(0, input->type));
  return found;
}

}  // namespace kerata::graph
