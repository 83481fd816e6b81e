#include "graph/transform.h"

#include <unordered_map>
#include <unordered_set>

#include "graph/ops.h"

namespace kerata::graph {
namespace {

// `rule` gets each node as it was, and as it is on its rewritten operands.
Values rebuild(const Values& roots, const std::function<Value(const Value&, const Value&)>& rule) {
  std::unordered_map<const Node*, Value> rebuilt;
  const auto look_up = [&](Values values) {
    for (Value& value : values) value = rebuilt.at(value.get());
    return values;
  };
  for (const Value& value : topological_order(roots)) {
    rebuilt[value.get()] = rule(value, with_operands(value, look_up(value->operands)));
  }
  return look_up(roots);
}

// A loop makes these for nothing, and hoisting one would store what need never be stored.
bool is_free_to_recompute(const Value& value) {
  return value->op == Op::Broadcast || value->op == Op::Iota || splat_value(value).has_value();
}

}  // namespace

Values rewrite(const Values& roots, const std::function<Value(const Value&)>& rule) {
  return rebuild(roots, [&](const Value&, const Value& current) { return rule(current); });
}

Values substitute(const Values& roots, const Values& from, const Values& to) {
  std::unordered_map<const Node*, Value> replacements;
  for (std::size_t i = 0; i < from.size(); ++i) replacements[from[i].get()] = to.at(i);
  return rebuild(roots, [&](const Value& original, const Value& current) {
    const auto found = replacements.find(original.get());
    return found == replacements.end() ? current : found->second;
  });
}

Values close_scan(const Values& initial, const Values& inputs, const Values& carries, const Values& slices,
                  const Values& next, std::int64_t length, bool reverse) {
  Values parameters = carries;
  parameters.insert(parameters.end(), slices.begin(), slices.end());
  std::unordered_set<Value> inside(parameters.begin(), parameters.end());
  const Values order = topological_order(next);
  for (const Value& value : order) {
    if (std::ranges::any_of(value->operands, [&](const Value& operand) { return inside.contains(operand); })) {
      inside.insert(value);
    }
  }

  // Walks back from the results to where the body ends.
  std::unordered_set<Value> needed(next.begin(), next.end());
  Values captured;
  Values stand_ins;
  for (auto value = order.rbegin(); value != order.rend(); ++value) {
    if (!needed.contains(*value)) continue;
    if (inside.contains(*value) || is_free_to_recompute(*value)) {
      needed.insert((*value)->operands.begin(), (*value)->operands.end());
    } else {
      captured.push_back(*value);
      stand_ins.push_back(parameter((*value)->type));
    }
  }

  parameters.insert(parameters.end(), stand_ins.begin(), stand_ins.end());
  Values operands = initial;
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  operands.insert(operands.end(), captured.begin(), captured.end());
  return scan(operands, {.body = std::make_shared<Graph>(Graph{parameters, substitute(next, captured, stand_ins)}),
                         .length = length,
                         .carries = static_cast<int>(carries.size()),
                         .inputs = static_cast<int>(slices.size()),
                         .reverse = reverse});
}

}  // namespace kerata::graph
