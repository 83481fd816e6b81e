#pragma once

#include <functional>
#include <unordered_map>
#include "graph/freeze.h"
#include "tensor/trace.h"

namespace kerata::tensor {

using TensorFunction = std::function<Tensors(const Tensors&)>;

// The values that variables had when they were first asked for. An array that is shared is copied before anyone writes
// to it, so this takes no memory until they change.
class Snapshot {
 public:
  // The function's graph with constants for all that it only reads, prepared for freezing.
  graph::Graph with_constants(const TracedFunction& traced);

 private:
  std::unordered_map<const Variable::State*, std::pair<Variable, Array>> values_;
};

// A function that changes nothing. If it has rules, its first result is their report.
struct Inference {
  graph::Graph graph;
  std::vector<IndexRule> index_rules;
};

Inference trace_inference(const TensorFunction& body, const graph::Types& inputs, Snapshot& snapshot);

// Whether `body` looks across the rows of inputs like these.
bool mixes_rows(const TensorFunction& body, const graph::Types& inputs);

// The results of a graph, computed on the CPU.
Arrays run_on_host(const graph::Graph& graph, const Arrays& arguments = {});

graph::Freezer make_freezer();

// The same function, with constants for the variables that it only reads.
TracedFunction with_frozen_weights(const TracedFunction& traced);
// That, if so many runs of it repay it.
std::optional<TracedFunction> frozen_for_runs(const TracedFunction& traced, std::int64_t runs);

}  // namespace kerata::tensor
