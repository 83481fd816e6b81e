#include "graph/rebuild.h"

namespace kerata::graph {

Bindings bindings(const Values& from, const Values& to) {
  Bindings bound;
  for (std::size_t i = 0; i < from.size(); ++i) bound[*from[i]] = to.at(i);
  return bound;
}

Values rebuild(const Values& roots, Bindings bound, const Builder& build, Serial since) {
  NodeMap<Values> dissolved;  // The results of nodes that no longer have one node to read.
  const auto look_up = [&](Values values) {
    for (Value& value : values) value = bound.at(*value);
    return values;
  };
  for (const Value& value : topological_order(roots, since)) {
    if (bound.contains(*value)) continue;
    if (value->serial < since) {
      bound[*value] = value;
    } else if (value->op == Op::Result && dissolved.contains(*value->operands[0])) {
      bound[*value] = dissolved[*value->operands[0]].at(value->get<int>());
    } else if (Values built = build(value, look_up(value->operands));
               has_trait(value->op, kSeveralResults) && !has_trait(built.at(0)->op, kSeveralResults)) {
      dissolved[*value] = std::move(built);
    } else {
      bound[*value] = std::move(built.at(0));
    }
  }
  return look_up(roots);
}

}  // namespace kerata::graph
