#include "graph/definition.h"

namespace kerata::graph {

const Definition& definition_of(Op op) {
#define KERATA_ADDRESS(name) &definitions::k##name,
  static constexpr std::array kDefinitions{KERATA_GRAPH_OPS(KERATA_ADDRESS)};
#undef KERATA_ADDRESS
  return *kDefinitions.at(static_cast<std::size_t>(op));
}

bool has_trait(Op op, Trait trait) { return (definition_of(op).traits & trait) != 0; }

std::string_view to_string(Op op) { return definition_of(op).name; }

std::optional<Op> op_named(std::string_view name) {
  for (const Op op : kAllOps) {
    if (to_string(op) == name) return op;
  }
  return std::nullopt;
}

}  // namespace kerata::graph
