#include "graph/sharding/roles.h"
#include <algorithm>
#include <ranges>
#include "graph/ops.h"
#include "graph/rebuild.h"
#include "graph/transform.h"

namespace kerata::graph::sharding {
namespace {

bool any_in(const Values& values, const NodeSet& set) {
  return std::ranges::any_of(values, [&](const Value& value) { return set.contains(*value); });
}

bool asks_for_replica(const Node& node) {
  const auto asks = [](const Node& inner) { return inner.op == Op::ReplicaId || inner.op == Op::ReduceScatter; };
  return asks(node) || std::ranges::any_of(node.bodies, [&](const Body& body) { return contains(*body, asks); });
}

bool is_cheap_branching(const Node& node) {
  const auto is_costly = [](const Node& inner) {
    return has_trait(inner.op, kProduct) || is_collective(inner.op) || inner.op == Op::Scan || inner.op == Op::While;
  };
  return node.op == Op::Cond && std::ranges::any_of(result_types(node), is_worth_sharding) &&
         std::ranges::none_of(node.bodies, [&](const Body& body) { return contains(*body, is_costly); });
}

Values selected_among_branches(const Value& node, Values operands) {
  if (!is_cheap_branching(*node)) return {with_operands(node, std::move(operands))};
  const Value& index = operands[0];
  const Values arguments(operands.begin() + 1, operands.end());
  Values chosen;
  for (std::size_t branch = 0; branch < node->bodies.size(); ++branch) {
    const Graph& body = *node->bodies[branch];
    const Values own = rebuild(body.results, bindings(body.parameters, arguments), selected_among_branches);
    if (branch == 0) {
      chosen = own;
      continue;
    }
    const Value is_reached = binary(Op::LessEqual, splat(static_cast<double>(branch), index->type), index);
    for (std::size_t i = 0; i < own.size(); ++i) {
      chosen[i] = select(broadcast(is_reached, own[i]->shape(), {}), own[i], chosen[i]);
    }
  }
  return chosen;
}

// Those that a varying node is computed from.
NodeSet nodes_that_meet_data(const Values& order, const NodeSet& varying) {
  NodeSet meeting;
  for (const Value& value : std::views::reverse(order)) {
    if (!varying.contains(*value) && !meeting.contains(*value)) continue;
    for (const Value& operand : value->operands) meeting.insert(*operand);
  }
  return meeting;
}

}  // namespace

NodeSet varying_nodes(const Graph& step, std::size_t common_parameters) {
  NodeSet varying;
  for (const Value& own : step.parameters | std::views::drop(common_parameters)) varying.insert(*own);
  for (const Value& value : topological_order(step.results)) {
    if (value->op == Op::AllReduce || value->op == Op::AllGather) continue;
    if (any_in(value->operands, varying) || asks_for_replica(*value)) varying.insert(*value);
  }
  return varying;
}

Graph without_update_branches(const Graph& step, std::size_t common_parameters) {
  const NodeSet varying = varying_nodes(step, common_parameters);
  const Values results = rebuild(step.results, {}, [&](const Value& value, Values operands) {
    if (varying.contains(*value)) return Values{with_operands(value, std::move(operands))};
    return selected_among_branches(value, std::move(operands));
  });
  return simplify({step.parameters, results});
}

std::vector<bool> variables_to_shard(const Graph& step, const StepParameters& parameters, const NodeSet& varying,
                                     Sharding sharding) {
  const NodeSet weights = nodes_that_meet_data(topological_order(step.results), varying);
  std::vector<bool> chosen(parameters.variables);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const Node& variable = *step.parameters[i];
    const bool is_assigned = i < parameters.assigned;
    if (!is_worth_sharding(variable.type) || (is_assigned && varying.contains(*step.results[i]))) continue;
    const bool is_weight = !is_assigned || weights.contains(variable);
    chosen[i] = is_weight ? sharding == Sharding::Weights : keeps_places(*step.results[i]);
  }
  return chosen;
}

}  // namespace kerata::graph::sharding
