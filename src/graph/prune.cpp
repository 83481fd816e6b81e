#include "graph/prune.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "graph/ops.h"
#include "graph/rebuild.h"

namespace kerata::graph {
namespace {

// Nodes that become one, and what is read of them.
struct Merger {
  // Where result `place` of `node` is among the merged node's.
  std::size_t keep(const Node& node, int place) {
    Values by_body;
    for (const Body& body : node.bodies) by_body.push_back(body->results[place]);
    const bool is_carry = node.op == Op::Scan && place < node.get<ScanSpec>().carries;
    if (is_carry && place < std::ssize(kept)) return place;
    const std::size_t found = is_carry ? kept.size() : places.try_emplace(by_body, kept.size()).first->second;
    if (found == kept.size()) kept.push_back(by_body);
    return found;
  }

  std::vector<Values> kept;  // For each result, what each body gives for it.
  std::map<Values, std::size_t> places;
  Values results;  // Of the merged node, once it is made.
};

bool can_drop_results(const Node& node) { return node.op == Op::Scan || node.op == Op::Cond || node.op == Op::Call; }

class Pruner {
 public:
  Values run(const Values& roots) {
    for (const Value& value : topological_order(roots)) {
      if (can_drop_results(*value)) join_merger(value);
      if (value->op != Op::Result || !can_drop_results(*value->operands[0])) continue;
      const Node& source = *value->operands[0];
      Member& member = members_.at(&source);
      member.places[value->get<int>()] = member.merger->keep(source, value->get<int>());
    }
    return rebuild(roots, {}, [&](const Value& value, Values operands) { return pruned(value, std::move(operands)); });
  }

 private:
  struct Member {
    Merger* merger;
    std::vector<std::size_t> places;  // Of its results among the merged node's. One that is not read has any.
  };

  void join_merger(const Value& node) {
    const Graph& body = *node->bodies[0];
    const int carries = node->op == Op::Scan ? node->get<ScanSpec>().carries : 0;
    const Values loop = joined(node->operands, {body.results.begin(), body.results.begin() + carries});
    Merger& merger = mergers_[{node->op == Op::Scan ? loop : Values{node}, field_lists(node->attributes)}];
    for (int carry = 0; carry < carries; ++carry) merger.keep(*node, carry);
    members_[node.get()] = {&merger, std::vector<std::size_t>(body.results.size())};
  }

  Values pruned(const Value& value, Values operands) {
    if (value->bodies.empty()) return {with_operands(value, std::move(operands))};
    if (!can_drop_results(*value)) return {with_bodies(*value, std::move(operands), nullptr)};
    const auto& [merger, places] = members_.at(value.get());
    if (merger->results.empty()) merger->results = results_of(with_bodies(*value, std::move(operands), merger));
    Values results(places.size());
    std::ranges::transform(places, results.begin(), [&all = merger->results](std::size_t place) { return all[place]; });
    return results;
  }

  static Value with_bodies(const Node& node, Values operands, const Merger* merger) {
    Bodies bodies;
    for (const Body& body : node.bodies) {
      Values results = merger != nullptr ? Values{} : body->results;
      for (std::size_t i = 0; merger != nullptr && i < merger->kept.size(); ++i) {
        results.push_back(merger->kept[i][bodies.size()]);
      }
      bodies.push_back(std::make_shared<Graph>(Graph{body->parameters, prune_bodies(results)}));
    }
    return std::make_shared<Node>(node.op, node.type, std::move(operands), node.attributes, std::move(bodies));
  }

  std::map<std::pair<Values, std::vector<Sizes>>, Merger> mergers_;
  std::unordered_map<const Node*, Member> members_;
};

}  // namespace

Values prune_bodies(const Values& roots) { return Pruner().run(roots); }

}  // namespace kerata::graph
