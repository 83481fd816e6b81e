#include "graph/rebuild.h"

namespace kerata::graph {

Bindings bindings(const Values& from, const Values& to) {
  Bindings bound;
  for (std::size_t i = 0; i < from.size(); ++i) bound[from[i].get()] = to.at(i);
  return bound;
}

Values rebuild(const Values& roots, Bindings bound, const Builder& build, Serial since) {
  std::unordered_map<const Node*, Values> dissolved;  // The results of nodes that no longer have one node to read.
  const auto look_up = [&](Values values) {
    for (Value& value : values) value = bound.at(value.get());
    return values;
  };
  const Values order = topological_order(roots, since);
  bound.reserve(order.size());
  for (const Value& value : order) {
    if (bound.contains(value.get())) continue;
    if (value->serial < since) {
      bound[value.get()] = value;
    } else if (value->op == Op::Result && dissolved.contains(value->operands[0].get())) {
      bound[value.get()] = dissolved[value->operands[0].get()].at(value->get<int>());
    } else if (Values built = build(value, look_up(value->operands));
               has_trait(value->op, kSeveralResults) && !has_trait(built.at(0)->op, kSeveralResults)) {
      dissolved[value.get()] = std::move(built);
    } else {
      bound[value.get()] = std::move(built.at(0));
    }
  }
  return look_up(roots);
}

}  // namespace kerata::graph
