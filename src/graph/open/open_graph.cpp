#include "graph/open/open_graph.h"
#include <algorithm>
#include <cmath>
#include "core/format.h"
#include "graph/ops.h"

namespace kerata::graph {
namespace {

Sizes values_at(const std::vector<Size>& places, const Sizes& values) {
  Sizes found;
  for (const Size place : places) found.push_back(values[place]);
  return found;
}

Value node_at_sizes(const OpenNode& node, const Sizes& values, const Values& earlier, const Bodies& earlier_bodies) {
  if (node.scalar) {
    const auto [size, factor, power] = *node.scalar;
    return constant(Array::scalar(factor * std::pow(static_cast<double>(values[size]), power), node.dtype));
  }
  if (node.op == Op::Constant) return constant(node.constant);
  Values operands;
  for (const std::size_t operand : node.operands) operands.push_back(earlier[operand]);
  Bodies bodies;
  for (const std::size_t body : node.bodies) bodies.push_back(earlier_bodies[body]);
  std::vector<Sizes> lists;
  lists.reserve(node.fields.size());
  for (const std::vector<Size>& field : node.fields) lists.push_back(values_at(field, values));
  const Type type{node.dtype, Shape(values_at(node.shape, values))};
  Value made = make(node.op, std::move(operands), with_field_lists(blank_attributes(node.op), lists), type, bodies);
  if (!has_trait(node.op, kSeveralResults) && made->type != type)
    reject("{} gives {}, not {}", to_string(node.op), made->type, type);
  return made;
}

// A trace leaves such a node out.
bool is_idle(const Node& node) {
  const bool may_be = node.op == Op::Reshape || node.op == Op::Slice || node.op == Op::Pad;
  return may_be && node.type == node.operands[0]->type;
}

}  // namespace

Type OpenGraph::type_of(const OpenNode& node) const {
  Sizes sizes;
  for (const Size size : node.shape) sizes.push_back(is_number(size) ? formulas[size].a : kAnySize);
  return {node.dtype, Shape(sizes)};
}

bool OpenGraph::depends_on_sizes(const OpenNode& node) const {
  const auto varies = [&](const std::vector<Size>& sizes) {
    return std::ranges::any_of(sizes, [&](Size size) { return !is_number(size); });
  };
  const auto has_varying_node = [&](std::size_t body) {
    return std::ranges::any_of(bodies[body].nodes, [&](const OpenNode& inner) { return depends_on_sizes(inner); });
  };
  return node.scalar || varies(node.shape) || std::ranges::any_of(node.fields, varies) ||
         std::ranges::any_of(node.bodies, has_varying_node);
}

Instance instantiate(const OpenGraph& open_graph, std::span<const std::int64_t> sizes) {
  const Sizes values = evaluate(open_graph.formulas, sizes);
  Instance instance;
  Bodies bodies;
  for (const OpenBody& body : open_graph.bodies) {
    Values& nodes = instance.nodes.emplace_back();
    Graph graph;
    for (const OpenNode& node : body.nodes) {
      const Value made = node_at_sizes(node, values, nodes, bodies);
      nodes.push_back(is_idle(*made) ? made->operands[0] : made);
      if (node.op == Op::Parameter) graph.parameters.push_back(made);
    }
    for (const std::size_t result : body.results) graph.results.push_back(nodes[result]);
    bodies.push_back(std::make_shared<Graph>(std::move(graph)));
  }
  instance.graph = *bodies.back();
  return instance;
}

}  // namespace kerata::graph
