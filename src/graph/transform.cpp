#include "graph/transform.h"

#include <algorithm>

#include "core/format.h"
#include "graph/ops.h"
#include "graph/rebuild.h"

namespace kerata::graph {

Values rewrite(const Values& roots, const Rule& rule) {
  return rebuild(roots, {}, [&](const Value& value, Values operands) {  //
    return Values{rule(with_operands(value, std::move(operands)))};
  });
}

Values substitute(const Values& roots, const Values& from, const Values& to, Serial since) {
  const auto unchanged = [](const Value& value, Values operands) {
    return Values{with_operands(value, std::move(operands))};
  };
  return rebuild(roots, bindings(from, to), unchanged, since);
}

Values inline_call(const Graph& function, const Values& arguments) {
  return substitute(function.results, function.parameters, arguments);
}

Values inline_calls(const Values& roots, const KeepsCall& keeps) {
  const Builder inlining = [&](const Value& value, Values operands) -> Values {
    const bool is_call = value->op == Op::Composite || value->op == Op::Call;
    if (!is_call || keeps(*value)) return {with_operands(value, std::move(operands))};
    return rebuild(value->bodies[0]->results, bindings(value->bodies[0]->parameters, operands), inlining);
  };
  return rebuild(roots, {}, inlining);
}

bool contains(const Graph& graph, const std::function<bool(const Node&)>& is_wanted) {
  return std::ranges::any_of(topological_order(graph.results), [&](const Value& value) {
    return is_wanted(*value) ||
           std::ranges::any_of(value->bodies, [&](const Body& body) { return contains(*body, is_wanted); });
  });
}

bool communicates(const Node& node) {
  return is_collective(node.op) ||
         std::ranges::any_of(node.bodies, [](const Body& body) { return communicates(*body); });
}

bool communicates(const Graph& graph) {
  return contains(graph, [](const Node& node) { return is_collective(node.op); });
}

void expect_replicas(const Graph& graph, int replicas) {
  const auto differs = [&](const Node& node) {
    return is_collective(node.op) && node.op != Op::AllReduce && node.get<int>() != replicas;
  };
  if (contains(graph, differs)) reject("the graph is not sharded for {} replica(s)", replicas);
}

bool may_never_end(const Node& node) {
  return node.op == Op::While ||
         std::ranges::any_of(node.bodies, [](const Body& body) { return may_never_end(*body); });
}

bool may_never_end(const Graph& graph) {
  return contains(graph, [](const Node& node) { return node.op == Op::While; });
}

}  // namespace kerata::graph
