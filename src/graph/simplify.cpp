#include <algorithm>
#include <array>
#include <unordered_map>

#include "graph/fold.h"
#include "graph/identity.h"
#include "graph/ops.h"
#include "graph/prune.h"
#include "graph/rebuild.h"
#include "graph/transform.h"

namespace kerata::graph {
namespace {

template <class Pointers>
void append_addresses(const Pointers& pointers, std::string& key) {
  append_signature(pointers.size(), key);
  for (const auto& pointer : pointers) append_signature(reinterpret_cast<std::uintptr_t>(pointer.get()), key);
}

// Holds one node for each distinct expression, and one body for each distinct function.
class Simplifier {
 public:
  explicit Simplifier(const KeepsCall& keeps) : keeps_(keeps) {}

  Values results_on(const Graph& function, const Values& arguments) {
    return rebuild(function.results, bindings(function.parameters, arguments),
                   [&](const Value& value, Values operands) { return simplified(value, std::move(operands)); });
  }

  bool has_results_to_prune = false;

 private:
  Values simplified(const Value& value, Values operands) {
    if (value->bodies.empty()) return {intern(fold(with_operands(value, std::move(operands))))};
    if (const auto index = value->op == Op::Cond ? splat_value(operands[0]) : std::nullopt) {
      const auto taken = static_cast<std::size_t>(std::max(*index, 0.0));
      return results_on(*value->bodies[std::min(taken, value->bodies.size() - 1)],
                        {operands.begin() + 1, operands.end()});
    }
    Bodies bodies = value->bodies;
    if (value->op == Op::Composite) {
      if (!keeps_(*with_operands(value, operands))) return results_on(*bodies[0], operands);
      bodies.resize(1);
    }
    has_results_to_prune |= value->op != Op::Composite;
    for (Body& body : bodies) body = simplified(body);
    return {intern(std::make_shared<Node>(value->op, value->type, std::move(operands), value->attributes, bodies))};
  }

  // All bodies take the same parameter for one place and type, so that equal expressions in two bodies are one node.
  Body simplified(const Body& body) {
    if (const auto known = simplified_.find(body); known != simplified_.end()) return known->second;
    Graph graph;
    for (const Value& own : body->parameters) {
      std::string key;
      append_signature(graph.parameters.size(), key);
      append_signature(*own, key);
      Value& shared = parameters_[key];
      if (!shared) shared = parameter(own->type);
      graph.parameters.push_back(shared);
    }
    graph.results = results_on(*body, graph.parameters);
    std::string key;
    append_addresses(graph.parameters, key);
    append_addresses(graph.results, key);
    return simplified_[body] = bodies_.try_emplace(key, std::make_shared<Graph>(std::move(graph))).first->second;
  }

  Value intern(const Value& value) {
    if (value->op == Op::Parameter || interned_.contains(*value)) return value;
    Values operands = value->operands;
    for (Value& operand : operands) operand = intern(operand);  // Shallow: only a folding rule makes new operands.
    Value& known = place_for(*value, operands);
    if (!known) interned_.insert(*(known = with_operands(value, std::move(operands))));
    return known;
  }

  // Most nodes have few users, and those are kept beside it: a table of all nodes would miss the cache at each one.
  Value& place_for(const Node& node, const Values& operands) {
    if (!operands.empty()) {
      const Value& newest = *std::ranges::max_element(operands, {}, [](const Value& x) { return x->serial; });
      for (Value& user : first_users_[*newest]) {
        if (!user || (user->op == node.op && user->operands == operands && user->type == node.type &&
                      user->attributes == node.attributes && user->bodies == node.bodies)) {
          return user;
        }
      }
    }
    std::string key;
    append_signature_by_address(node, key);
    append_addresses(operands, key);
    append_addresses(node.bodies, key);
    return nodes_[std::move(key)];
  }

  const KeepsCall& keeps_;
  std::unordered_map<std::string, Value> nodes_, parameters_;
  NodeMap<std::array<Value, 2>> first_users_;
  NodeSet interned_;
  std::unordered_map<std::string, Body> bodies_;
  std::unordered_map<Body, Body> simplified_;
};

}  // namespace

Graph simplify(const Graph& graph, const KeepsCall& keeps) {
  Simplifier simplifier(keeps);
  const Values results = simplifier.results_on(graph, graph.parameters);
  return {graph.parameters, simplifier.has_results_to_prune ? prune_bodies(results) : results};
}

Graph simplify(const Graph& graph) {
  return simplify(graph, [](const Node&) { return true; });
}

}  // namespace kerata::graph
