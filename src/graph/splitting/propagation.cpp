#include "graph/splitting/propagation.h"

#include <algorithm>

namespace kerata::graph::splitting {
namespace {

// A scan's body sees its inputs and its outputs without their first axis. Iterations that are split are gathered.
Way with_stacked_axes_moved(const ScanSpec& spec, Way way, int by) {
  const auto move = [&](Layout& layout) {
    if (layout.is_split()) layout = layout.axis + by < 0 ? Layout{} : layout.along(layout.axis + by);
  };
  std::for_each_n(way.operands.begin() + spec.carries, spec.inputs, move);
  std::for_each(way.results.begin() + spec.carries, way.results.end(), move);
  return way;
}

Layouts result_layouts(const Graph& body, const Layouts& parameters) {
  const NodeMap<Way> ways = propagate(body, parameters);
  Layouts layouts;
  layouts.reserve(body.results.size());
  for (const Value& result : body.results) layouts.push_back(ways.at(*result).results[0]);
  return layouts;
}

// Gives each carry a layout that the body keeps. One that the body splits is split from the start. One that only
// collects terms stays a term, so that the replicas add up once, after the loop.
void settle_carries(const Graph& body, std::size_t carries, Way& inside) {
  const auto settle = [&](const auto& layout_after) {
    Layouts before;
    do {
      before = inside.operands;
      inside.results = result_layouts(body, before);
      for (std::size_t i = 0; i < carries; ++i) inside.operands[i] = layout_after(before[i], inside.results[i]);
    } while (inside.operands != before);
  };
  settle([](const Layout& in, const Layout& out) { return !in.is_split() && out.is_split() ? out : in; });
  for (std::size_t i = 0; i < carries; ++i) {
    const Node& next = *body.results[i];
    const bool may_collect = next.op != Op::Parameter && computed_as(next.dtype()) == next.dtype();
    if (may_collect && !inside.operands[i].is_split()) inside.operands[i] = {Layout::Term};
  }
  settle([](const Layout& in, const Layout& out) { return in.is_split() || in == out ? in : Layout{}; });
  std::copy_n(inside.operands.begin(), carries, inside.results.begin());
}

// A result is split if a branch splits it.
Layouts common_layouts(const Bodies& branches, const Layouts& parameters) {
  Layouts common(branches[0]->results.size());
  for (const Body& branch : branches) {
    const Layouts own = result_layouts(*branch, parameters);
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (own[i].is_split()) common[i] = own[i];
    }
  }
  return common;
}

// Conditions and the indices of branches are scalars, and so whole: all replicas take the same path.
Way way_through_bodies(const Node& node, Layouts given) {
  std::ranges::replace(given, Layout{Layout::Term}, Layout{});
  Way inside = inside_bodies(node, {std::move(given), whole_way(node).results, true});
  const Graph& body = *node.bodies.back();
  switch (node.op) {
    case Op::Scan: settle_carries(body, node.get<ScanSpec>().carries, inside); break;
    case Op::While: settle_carries(body, body.results.size(), inside); break;
    case Op::Cond: inside.results = common_layouts(node.bodies, inside.operands); break;
    default: inside.results = result_layouts(body, inside.operands);
  }
  return outside_bodies(node, std::move(inside));
}

Way natural_way(const Node& node, const Layouts& given, const NodeMap<int>& readers) {
  if (node.op == Op::Composite) {
    const Layout marked = layout_of_batch(node.operands[0]->shape(), 0);
    return {{marked}, {marked}};
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i].is_split()) continue;
    if (std::optional<Way> way = way_from(node, i, given[i])) return *std::move(way);
  }
  if (!node.bodies.empty()) return way_through_bodies(node, given);
  // A term that another node reads too is summed for that one anyway.
  const bool merges_sums = passes_terms(node) && given == Layouts(given.size(), {Layout::Term}) &&
                           std::ranges::all_of(node.operands, [&](const Value& x) { return readers.at(*x) == 1; });
  return merges_sums ? Way{given, {{Layout::Term}}} : whole_way(node);
}

}  // namespace

NodeMap<Way> propagate(const Graph& graph, const Layouts& parameters) {
  const Values order = topological_order(graph.results);
  NodeMap<int> readers;
  for (const Value& result : graph.results) ++readers[*result];
  for (const Value& value : order) {
    for (const Value& operand : value->operands) ++readers[*operand];
  }

  NodeMap<Way> ways;
  for (std::size_t i = 0; i < parameters.size(); ++i) ways[*graph.parameters[i]].results = {parameters[i]};
  for (const Value& value : order) {
    if (value->op == Op::Parameter) continue;
    if (value->op == Op::Result) {
      ways[*value] = {{Layout{}}, {ways.at(*value->operands[0]).results[value->get<int>()]}};
      continue;
    }
    Layouts given;
    given.reserve(value->operands.size());
    for (const Value& operand : value->operands) given.push_back(ways.at(*operand).results[0]);
    ways[*value] = natural_way(*value, given, readers);
  }
  return ways;
}

Way inside_bodies(const Node& node, Way outside) {
  if (node.op == Op::Cond) outside.operands.erase(outside.operands.begin());
  return node.op == Op::Scan ? with_stacked_axes_moved(node.get<ScanSpec>(), std::move(outside), -1) : outside;
}

Way outside_bodies(const Node& node, Way inside) {
  if (node.op == Op::Cond) inside.operands.insert(inside.operands.begin(), Layout{});
  return node.op == Op::Scan ? with_stacked_axes_moved(node.get<ScanSpec>(), std::move(inside), 1) : inside;
}

}  // namespace kerata::graph::splitting
