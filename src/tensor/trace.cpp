#include "tensor/trace.h"

#include <utility>

#include "core/format.h"
#include "graph/node_map.h"
#include "graph/ops.h"
#include "graph/transform.h"
#include "kerata/function.h"
#include "kerata/ops.h"
#include "tensor/eager.h"

namespace kerata {
namespace {

// From the outermost. A pause is a null.
thread_local std::vector<tensor::Trace*> open_traces;

}  // namespace

PausedTrace::PausedTrace() { open_traces.push_back(nullptr); }

PausedTrace::~PausedTrace() { open_traces.pop_back(); }

}  // namespace kerata

namespace kerata::tensor {
namespace {

void check_closed(const graph::Graph& function) {
  graph::NodeSet known;
  for (const graph::Value& parameter : function.parameters) known.insert(*parameter);
  for (const graph::Value& value : graph::topological_order(function.results)) {
    if (value->op == graph::Op::Parameter && !known.contains(*value)) {
      reject("a tensor was used outside the function, loop or branch that traced it; return it from there instead");
    }
  }
}

// Undefined if no open trace has captured a tensor under this parameter.
Tensor captured_as(const graph::Value& stand_in) {
  for (const Trace* trace : open_traces) {
    if (trace == nullptr) continue;
    if (Tensor value = trace->value_of(stand_in); value.defined()) return value;
  }
  return {};
}

bool depends_on_replica(const graph::Node& node) { return node.op == graph::Op::ReplicaId || is_collective(node.op); }

}  // namespace

Trace::Trace(int replica_count) : replicas(replica_count) { open_traces.push_back(this); }

Trace::~Trace() { open_traces.pop_back(); }

Trace* Trace::current() { return open_traces.empty() ? nullptr : open_traces.back(); }

Tensor Trace::add_argument(const graph::Type& type) {
  return from_node(arguments_.emplace_back(graph::parameter(type)));
}

graph::Value Trace::node(const Tensor& x) {
  const Tensor::Data& data = x.data();
  if (data.node) return data.node;
  if (data.number) return graph::splat(*data.number, data.type);
  // An eager operation captures two or three, and those are not worth a table.
  constexpr std::size_t kFew = 4;
  for (std::size_t i = 0; i < std::min(captured.size(), kFew); ++i) {
    if (captured[i].shared_data().get() == &data) return stand_ins[i];
  }
  if (captured.size() >= kFew) {
    const auto [place, is_new] = captured_places_.emplace(&data, captured.size());
    if (!is_new) return stand_ins[place->second];
  }
  captured.reserve(kFew);
  stand_ins.reserve(kFew);
  captured.emplace_back(x.shared_data());
  return stand_ins.emplace_back(graph::parameter(data.type));
}

Tensor Trace::value_of(const graph::Value& parameter) const {
  if (const auto found = std::ranges::find(stand_ins, parameter); found != stand_ins.end()) {
    return captured[found - stand_ins.begin()];
  }
  if (!runs_at_once) return {};
  const auto use = std::ranges::find(function_.uses, parameter, &VariableUse::initial);
  return use == function_.uses.end() ? Tensor() : use->variable.state().stored();
}

// A loop cannot know yet whether it will assign the variable, so it starts from a parameter.
VariableUse& Trace::use_of(const Variable& variable, std::size_t depth) {
  Scope& scope = depth == 0 ? function_ : bodies[depth - 1];
  const auto [place, is_new] = scope.places.emplace(&variable.state(), scope.uses.size());
  if (is_new) {
    const graph::Value initial =
        depth == 0 || scope.is_loop ? graph::parameter(variable.state().type) : use_of(variable, depth - 1).current;
    scope.uses.push_back({variable, initial, initial});
  }
  return scope.uses[place->second];
}

graph::Value& Trace::current_value(const Variable& variable) { return use_of(variable, bodies.size()).current; }

void Trace::assign(const Variable& variable, graph::Value value) {
  VariableUse& use = use_of(variable, bodies.size());
  use.current = std::move(value);
  use.assigned = true;
}

graph::Values Trace::assigned_values() const {
  graph::Values values;
  for (const VariableUse& use : function_.uses) {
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
  for (VariableUse& use : function_.uses) {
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
    for (const VariableUse& use : function_.uses) {
      if (use.assigned != assigned) continue;
      (assigned ? traced.assigned : traced.read).push_back(use.variable);
      parameters.push_back(use.initial);
      if (assigned) results.push_back(use.current);
    }
  }
  for (const Tensor& output : outputs) results.push_back(node(output));
  traced.captured = captured;
  parameters = joined(joined(std::move(parameters), stand_ins), arguments_);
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

std::optional<Array> constant_value(const Tensor& x) {
  const graph::Value& root = x.data().node;
  if (!root) return x.to_array();
  graph::Graph function{{}, {root}};
  Tensors arguments;
  graph::NodeSet seen;
  for (graph::Values pending{root}; !pending.empty();) {  // Depth first, to meet an argument soon if there is one.
    const graph::Value value = std::move(pending.back());
    pending.pop_back();
    if (value->op == graph::Op::Parameter) {
      function.parameters.push_back(value);
      if (!arguments.emplace_back(captured_as(value)).defined()) return std::nullopt;
    }
    for (const graph::Value& operand : value->operands) {
      if (seen.insert(*operand)) pending.push_back(operand);
    }
  }
  if (graph::contains(function, depends_on_replica)) return std::nullopt;
  const PausedTrace untraced;
  const DeviceScope on_the_host(Placement{});
  return deferred(std::move(function), std::move(arguments)).to_array();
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
