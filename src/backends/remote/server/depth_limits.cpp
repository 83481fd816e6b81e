#include "backends/remote/server/depth_limits.h"

#include <algorithm>
#include <unordered_map>

#include "core/format.h"
#include "graph/transform.h"

namespace kerata::backends::remote {
namespace {

void check_chains(const graph::Graph& graph) {
  constexpr int kMostDepth = 50'000, kMostMovesInARow = 256;  // Far beyond any model.
  struct Chain {
    int depth = 1, moves_in_a_row = 0;
  };
  std::unordered_map<const graph::Node*, Chain> ending_at;
  for (const graph::Value& value : graph::topological_order(graph.results)) {
    Chain chain;
    for (const graph::Value& operand : value->operands) {
      chain.depth = std::max(chain.depth, ending_at.at(operand.get()).depth + 1);
    }
    if (has_trait(value->op, graph::kView)) {
      chain.moves_in_a_row = ending_at.at(value->operands[0].get()).moves_in_a_row + 1;
    }
    if (chain.depth > kMostDepth) reject("the graph is more than {} ops deep", kMostDepth);
    if (chain.moves_in_a_row > kMostMovesInARow) reject("more than {} ops in a row only move data", kMostMovesInARow);
    for (const graph::Body& body : value->bodies) check_chains(*body);
    ending_at.emplace(value.get(), chain);
  }
}

}  // namespace

void check_depth(const graph::Graph& simplified) {
  check_chains(simplified);
  if (contains(simplified, [](const graph::Node& node) { return node.op == graph::Op::Composite; })) {
    check_chains(simplify(simplified, [](const graph::Node&) { return false; }));
  }
}

}  // namespace kerata::backends::remote
