// The gradient of attention's bias is as large as all the scores, and most biases are not trained.

#include "graph/attention.h"
#include "graph/ops.h"
#include "graph/rebuild.h"

namespace kerata::backends::cpu {

graph::Values without_unread_bias_gradients(const graph::Values& results) {
  namespace at = graph::attention;
  const auto gives_bias_gradient = [](const graph::Node& node) {
    return node.op == graph::Op::Composite && node.get<graph::CompositeSpec>().name == at::kGradientName &&
           node.bodies[0]->results.size() == at::kBias + 1;
  };
  graph::NodeSet read;
  bool has_any = false;
  for (const graph::Value& value : graph::topological_order(results)) {
    has_any |= gives_bias_gradient(*value);
    if (value->op == graph::Op::Result && value->get<int>() == at::kBias) read.insert(*value->operands[0]);
  }
  if (!has_any) return results;

  return graph::rebuild(results, {}, [&](const graph::Value& value, graph::Values operands) -> graph::Values {
    if (!gives_bias_gradient(*value) || read.contains(*value))
      return {graph::with_operands(value, std::move(operands))};
    graph::Graph plain = *value->bodies[0];
    plain.results.pop_back();
    return graph::composite(operands, value->get<graph::CompositeSpec>(), std::make_shared<graph::Graph>(plain));
  });
}

}  // namespace kerata::backends::cpu
