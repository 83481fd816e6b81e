#include "check/ops/gradient_graph.h"
#include "check/arrays.h"
#include "core/random.h"
#include "graph/gradient.h"
#include "graph/ops.h"

namespace kerata::check {

graph::Values floats_among(graph::Values values) {
  std::erase_if(values, [](const graph::Value& value) { return value->dtype() != DType::Float32; });
  return values;
}

Array result_weights(const graph::Values& results, std::size_t index) {
  return random_array(results[index]->shape(), hash_combine(0x5eed, index));
}

graph::Graph gradient_graph(const graph::Graph& graph) {
  const graph::Values results = floats_among(graph.results);
  graph::Values weights;
  for (std::size_t i = 0; i < results.size(); ++i) weights.push_back(graph::constant(result_weights(results, i)));
  return {graph.parameters, graph::backpropagate(results, weights, floats_among(graph.parameters))};
}

}  // namespace kerata::check
