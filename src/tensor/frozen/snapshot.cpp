#include "tensor/frozen/snapshot.h"
#include "backends/cpu/cpu_backend.h"
#include "core/format.h"
#include "graph/ops.h"
#include "graph/transform.h"

namespace kerata::tensor {
namespace {

// In multiply-adds.
double work_of_product(const graph::Node& node) {
  if (node.op == graph::Op::ConvKernelGrad || node.shape().rank() < 2) return 0;
  const Shape& pixels = node.op == graph::Op::ConvInputGrad ? node.operands[0]->shape() : node.shape();
  return static_cast<double>(pixels.with(-1, 1).elements()) * static_cast<double>(node.operands[1]->shape().elements());
}

}  // namespace

graph::Graph Snapshot::with_constants(const TracedFunction& traced) {
  graph::Values constants;
  for (const Variable& variable : traced.read) {
    Array& value = values_.try_emplace(&variable.state(), variable, Array()).first->second.second;
    if (!value.defined()) value = variable.state().stored().to_array();
    constants.push_back(graph::constant(value));
  }
  for (const Tensor& captured : traced.captured) constants.push_back(graph::constant(captured.to_array()));
  graph::Values parameters = traced.graph.parameters;
  const auto first = parameters.begin() + std::ssize(traced.assigned), last = first + std::ssize(constants);
  const graph::Values results = graph::substitute(traced.graph.results, {first, last}, constants);
  parameters.erase(first, last);
  return graph::prepare_to_freeze({parameters, results});
}

Inference trace_inference(const TensorFunction& body, const graph::Types& inputs, Snapshot& snapshot) {
  TracedFunction traced = trace(body, inputs);
  const std::size_t reports = traced.index_rules.empty() ? 0 : 1;
  if (traced.assigned.size() > reports) {
    reject(
        "it changes its variable \"{}\" as it predicts, as a layer does that is stateful, or is called with "
        "training=true",
        traced.assigned.front().name());
  }
  if (reports > 0) {
    const graph::Value earlier = traced.graph.parameters.front();
    traced.graph.results = graph::substitute(traced.graph.results, {earlier}, {graph::splat(0, earlier->type)});
    traced.graph.parameters.erase(traced.graph.parameters.begin());
    traced.assigned.clear();
  }
  return {snapshot.with_constants(traced), std::move(traced.index_rules)};
}

bool mixes_rows(const TensorFunction& body, const graph::Types& inputs) {
  Tensors like;
  for (const graph::Type& type : inputs) like.push_back(from_node(graph::parameter(type)));
  return looks_across_rows([&](const Tensors& x, const Tensor&) { return RowResults{body(x)}; }, like);
}

Arrays run_on_host(const graph::Graph& graph, const Arrays& arguments) {
  const std::shared_ptr<backends::Backend> host = backends::cpu::make_cpu_backend();
  backends::Buffers buffers;
  for (const Array& argument : arguments) buffers.push_back(host->upload(argument, 0));
  const std::vector<backends::Buffers> found = host->compile(graph::simplify(graph), {})->run_to_end({buffers});
  Arrays results;
  for (const backends::Buffer& result : found.front()) results.push_back(host->read(result));
  return results;
}

graph::Freezer make_freezer() {
  return graph::Freezer([](const graph::Graph& graph) { return run_on_host(graph); });
}

TracedFunction with_frozen_weights(const TracedFunction& traced) {
  TracedFunction frozen = traced;
  frozen.graph = make_freezer().freeze(Snapshot().with_constants(traced));
  frozen.read.clear();
  frozen.captured.clear();
  return frozen;
}

std::optional<TracedFunction> frozen_for_runs(const TracedFunction& traced, std::int64_t runs) {
  // Each is about five times what freezing and compiling take, in the time of a multiply-add.
  constexpr double kOfWeight = 3000, kOfNode = 1e6, kOfAny = 2e9;
  graph::NodeSet is_weight;
  double cost = kOfAny, work = 0;
  for (const graph::Value& weight :
       std::span(traced.graph.parameters).subspan(traced.assigned.size(), traced.read.size()))
    is_weight.insert(*weight);
  for (const graph::Value& node : graph::topological_order(traced.graph.results)) {
    cost += kOfNode;
    if (has_trait(node->op, graph::kView) && is_weight.contains(*node->operands[0])) is_weight.insert(*node);
    if (!has_trait(node->op, graph::kProduct) || !is_weight.contains(*node->operands[1])) continue;
    cost += kOfWeight * static_cast<double>(node->operands[1]->shape().elements());
    work += work_of_product(*node);
  }
  if (work * static_cast<double>(runs) < cost) return std::nullopt;
  return with_frozen_weights(traced);
}

}  // namespace kerata::tensor
