#include "tensor/trace.h"

#include <unordered_set>
#include <utility>

#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"

namespace kerata::tensor {
namespace {

thread_local Trace* innermost_trace = nullptr;

void check_closed(const graph::Graph& function) {
  const std::unordered_set<graph::Value> known(function.parameters.begin(), function.parameters.end());
  for (const graph::Value& value : graph::topological_order(function.results)) {
    if (value->op == graph::Op::Parameter && !known.contains(value)) {
      reject("a tensor was used outside the function or scan that traced it; return it from there instead");
    }
  }
}

}  // namespace

Trace::Trace(int replica_count) : replicas(replica_count), outer_(std::exchange(innermost_trace, this)) {}

Trace::~Trace() { innermost_trace = outer_; }

Trace* Trace::current() { return innermost_trace; }

Trace::Pause::Pause() : paused_(std::exchange(innermost_trace, nullptr)) {}

Trace::Pause::~Pause() { innermost_trace = paused_; }

Tensor Trace::add_argument(const graph::Type& type) {
  return from_node(arguments_.emplace_back(graph::parameter(type)));
}

graph::Value Trace::node(const Tensor& x) {
  const Tensor::Data& data = x.data();
  if (data.node) return data.node;
  if (data.number) return graph::splat(*data.number, data.type);
  graph::Value& stand_in = captured_nodes_[&data];
  if (!stand_in) {
    stand_in = graph::parameter(data.type);
    captured_.push_back(x);
  }
  return stand_in;
}

Trace::Use& Trace::use_of(const Variable& variable) {
  const auto [place, is_new] = use_places_.emplace(&variable.state(), uses_.size());
  if (is_new) {
    const graph::Value initial = graph::parameter(variable.state().type);
    uses_.push_back({variable, initial, initial});
  }
  return uses_[place->second];
}

graph::Value& Trace::current_value(const Variable& variable) { return use_of(variable).current; }

void Trace::assign(const Variable& variable, graph::Value value) {
  Use& use = use_of(variable);
  use.current = std::move(value);
  use.assigned = true;
  ++assignments_;
}

graph::Values Trace::assigned_values() const {
  graph::Values values;
  for (const Use& use : uses_) {
    if (use.assigned) values.push_back(use.current);
  }
  return values;
}

// The report is kept, so that the repeats which follow a fault change nothing either.
void Trace::assign_only_if_indices_are_good() {
  const Tensor found = report_of(index_checks);
  const Variable report(Array::zeros(found.shape()), "report of bad indices");
  const Tensor kept = where(any(report.value() != 0), report, found);
  const Tensor failed = any(kept != 0);
  for (Use& use : uses_) {
    if (use.assigned) use.current = node(where(failed, from_node(use.initial), from_node(use.current)));
  }
  assign(report, node(kept));
}

TracedFunction Trace::finish(const Tensors& outputs) {
  if (!index_checks.rules.empty()) assign_only_if_indices_are_good();
  TracedFunction traced{.index_rules = index_checks.rules};
  if (needs_row_count) traced.only_for_rows = batch.rows;
  auto& [parameters, results] = traced.graph;
  for (const bool assigned : {true, false}) {
    for (const Use& use : uses_) {
      if (use.assigned != assigned) continue;
      (assigned ? traced.assigned : traced.read).push_back(use.variable);
      parameters.push_back(use.initial);
      if (assigned) results.push_back(use.current);
    }
  }
  for (const Tensor& output : outputs) results.push_back(node(output));
  traced.captured = captured_;
  for (const Tensor& captured : captured_) parameters.push_back(node(captured));
  parameters.insert(parameters.end(), arguments_.begin(), arguments_.end());
  check_closed(traced.graph);
  return traced;
}

TracedFunction trace(const std::function<Tensors(const Tensors&)>& body, const std::vector<graph::Type>& arguments,
                     int replicas) {
  Trace trace(replicas);
  Tensors stand_ins;
  for (const graph::Type& type : arguments) stand_ins.push_back(trace.add_argument(type));
  return trace.finish(body(stand_ins));
}

std::uint64_t& layers_built() {
  thread_local std::uint64_t count = 0;
  return count;
}

std::vector<graph::Type> types_of(const Tensors& tensors) {
  std::vector<graph::Type> types;
  for (const Tensor& tensor : tensors) types.push_back(tensor.data().type);
  return types;
}

}  // namespace kerata::tensor
