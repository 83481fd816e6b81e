#include "tensor/frozen/open_function.h"
#include <algorithm>

namespace kerata::tensor {

std::span<const graph::OpenNode> OpenFunction::inputs() const {
  const std::vector<graph::OpenNode>& nodes = graph.main().nodes;
  return {nodes.begin(), std::ranges::find_if(nodes, [](const auto& node) { return node.op != graph::Op::Parameter; })};
}

graph::Types OpenFunction::input_types() const {
  graph::Types types;
  for (const graph::OpenNode& input : inputs()) types.push_back(graph.type_of(input));
  return types;
}

graph::Types OpenFunction::output_types() const {
  graph::Types types;
  for (const std::size_t result : std::span(graph.main().results).subspan(index_rules.empty() ? 0 : 1))
    types.push_back(graph.type_of(graph.main().nodes[result]));
  return types;
}

}  // namespace kerata::tensor
