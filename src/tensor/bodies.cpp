#include "tensor/bodies.h"

#include "graph/ops.h"
#include "graph/transform.h"
#include "tensor/trace.h"

namespace kerata::tensor {
namespace {

class OpenScope {
 public:
  OpenScope(Trace& trace, bool is_loop) : trace_(trace) { trace_.bodies.push_back({.is_loop = is_loop}); }
  OpenScope(const OpenScope&) = delete;
  OpenScope& operator=(const OpenScope&) = delete;
  ~OpenScope() { trace_.bodies.pop_back(); }

 private:
  Trace& trace_;
};

// A loop that only reads a variable reads it from outside, so that what depends on it alone is computed once.
void read_from_outside(OpenBody& body, const graph::Values& stand_ins, const graph::Values& outer,
                       graph::Serial since) {
  graph::Values all =
      substitute(joined(body.results, values_of(body.effects, &Effect::after)), stand_ins, outer, since);
  for (auto effect = body.effects.rbegin(); effect != body.effects.rend(); ++effect, all.pop_back()) {
    effect->after = all.back();
  }
  body.results = std::move(all);
}

}  // namespace

void Effect::settle(const graph::Value& result) const {
  if (variable.defined()) Trace::current()->assign(variable, result);
  if (fault) Trace::current()->index_checks.faults[*fault] = from_node(result);
}

OpenBody trace_body(const std::function<Tensors()>& body, Repeats repeats, graph::Serial since) {
  Trace& trace = *Trace::current();
  const std::size_t earlier_faults = trace.index_checks.faults.size();
  OpenBody traced;
  const Scope scope = [&] {
    const OpenScope open(trace, repeats == Repeats::InALoop);
    traced.results = nodes_of(body());
    return std::move(trace.bodies.back());
  }();

  graph::Values stand_ins, outer;
  for (const auto& [variable, initial, current, assigned] : scope.uses) {
    if (assigned) {
      traced.effects.push_back({trace.current_value(variable), initial, current, variable});
    } else if (scope.is_loop) {
      stand_ins.push_back(initial);
      outer.push_back(trace.current_value(variable));
    }
  }
  for (std::size_t fault = earlier_faults; fault < trace.index_checks.faults.size(); ++fault) {
    const graph::Value none = graph::splat(kNoFault, {}), start = scope.is_loop ? graph::parameter({}) : none;
    const graph::Value worst = graph::binary(graph::Op::Maximum, start, trace.node(trace.index_checks.faults[fault]));
    traced.effects.push_back({none, start, worst, {}, fault});
  }
  if (const graph::Value& count = scope.iteration) {
    traced.effects.push_back({graph::splat(0, count->type), count, count + graph::splat(1, count->type)});
  }
  if (!stand_ins.empty()) read_from_outside(traced, stand_ins, outer, since);
  return traced;
}

graph::Values values_of(const std::vector<Effect>& effects, graph::Value Effect::* member) {
  graph::Values values;
  values.reserve(effects.size());
  for (const Effect& effect : effects) values.push_back(effect.*member);
  return values;
}

void settle(const std::vector<Effect>& effects, graph::Values& results, std::size_t first) {
  for (std::size_t i = 0; i < effects.size(); ++i) effects[i].settle(results[first + i]);
  const auto start = results.begin() + static_cast<std::ptrdiff_t>(first);
  results.erase(start, start + std::ssize(effects));
}

Tensors loop_iterations() {
  Tensors iterations;
  if (Trace::current() == nullptr) return iterations;
  for (Scope& scope : Trace::current()->bodies) {
    if (!scope.is_loop) continue;
    if (!scope.iteration) scope.iteration = graph::parameter({DType::UInt32, {}});
    iterations.push_back(from_node(scope.iteration));
  }
  return iterations;
}

graph::Values nodes_of(const Tensors& tensors) {
  graph::Values nodes;
  nodes.reserve(tensors.size());
  for (const Tensor& x : tensors) nodes.push_back(Trace::current()->node(x));
  return nodes;
}

Tensors tensors_of(const graph::Values& nodes) {
  Tensors tensors;
  tensors.reserve(nodes.size());
  for (const graph::Value& node : nodes) tensors.push_back(from_node(node));
  return tensors;
}

Tensors parameters_like(const Tensors& tensors) {
  Tensors parameters;
  parameters.reserve(tensors.size());
  for (const Tensor& x : tensors) parameters.push_back(from_node(graph::parameter(x.data().type)));
  return parameters;
}

}  // namespace kerata::tensor
