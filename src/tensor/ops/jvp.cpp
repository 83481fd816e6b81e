#include "core/format.h"
#include "graph/gradient.h"
#include "graph/ops.h"
#include "kerata/ops/linalg.h"
#include "tensor/eager.h"
#include "tensor/trace.h"

namespace kerata {

// The gradient is linear in the weights of the results, so its own gradient for those is the forward derivative.
ValuesAndTangents jvp(const std::function<Tensors(const Tensors&)>& fun, const Tensors& primals,
                      const Tensors& tangents) {
  if (primals.size() != tangents.size()) {
    reject("jvp needs a tangent for each of {} primals, but has {}", primals.size(), tangents.size());
  }
  const Tensors both = tensor::evaluate([&] {
    tensor::Trace& trace = *tensor::Trace::current();
    graph::Values inputs, directions, outputs, weights;
    Tensors arguments;
    for (std::size_t i = 0; i < primals.size(); ++i) {
      inputs.push_back(graph::alias(trace.node(primals[i])));
      directions.push_back(graph::convert(trace.node(tangents[i]), DType::Float32));
      if (directions[i]->shape() != inputs[i]->shape()) {
        reject("jvp: tangent {} must have its primal's shape {}, but has {}", i, inputs[i]->shape(),
               directions[i]->shape());
      }
      arguments.push_back(tensor::from_node(inputs[i]).with_mask(primals[i].mask()));
    }
    Tensors results = fun(arguments);
    for (const Tensor& result : results) {
      outputs.push_back(trace.node(result));
      weights.push_back(graph::alias(graph::zero_gradient(outputs.back())));
    }
    const graph::Values slopes =
        graph::backpropagate(graph::backpropagate(outputs, weights, inputs), directions, weights);
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      results.push_back(tensor::from_node(graph::convert(slopes[i], outputs[i]->dtype())));
    }
    return results;
  });
  const auto middle = both.begin() + std::ssize(both) / 2;
  return {{both.begin(), middle}, {middle, both.end()}};
}

}  // namespace kerata
