#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/random.h"
#include "graph/fold.h"
#include "graph/ops.h"
#include "graph/transform.h"

namespace kerata::graph {
namespace {

using Body = std::shared_ptr<const Graph>;

// Holds one node for each distinct expression.
class Expressions {
 public:
  Value intern(const Value& value) {
    if (value->op == Op::Parameter || canonical_.contains(value)) return value;
    Values operands = value->operands;
    std::uint64_t hash = fingerprint_without_operands(*value);
    for (Value& operand : operands) {
      operand = intern(operand);  // Shallow: only a folding rule makes operands that are not interned yet.
      hash = hash_combine(hash, reinterpret_cast<std::uintptr_t>(operand.get()));
    }
    for (auto [known, end] = by_hash_.equal_range(hash); known != end; ++known) {
      const Node& node = *known->second;
      if (node.op == value->op && node.type == value->type && node.operands == operands &&
          node.attributes == value->attributes) {
        return known->second;
      }
    }
    Value added = with_operands(value, std::move(operands));
    by_hash_.emplace(hash, added);
    canonical_.insert(added);
    return added;
  }

 private:
  std::unordered_multimap<std::uint64_t, Value> by_hash_;
  std::unordered_set<Value> canonical_;
};

Value with_body(const Value& loop, Body body) {
  ScanSpec spec = loop->get<ScanSpec>();
  spec.body = std::move(body);
  return std::make_shared<Node>(Op::Scan, loop->type, loop->operands, std::move(spec));
}

bool extends(const Graph& longer, const Graph& shorter) {
  return longer.parameters == shorter.parameters && longer.results.size() > shorter.results.size() &&
         std::equal(shorter.results.begin(), shorter.results.end(), longer.results.begin());
}

// The simplified body to use for each scan's. A gradient repeats its forward scan with more outputs: both get the
// longer body, and so become one expression.
std::map<Body, Body> simplify_bodies(const Values& roots) {
  std::vector<Body> bodies;
  for (const Value& value : topological_order(roots)) {
    if (value->op == Op::Scan) bodies.push_back(value->get<ScanSpec>().body);
  }
  std::map<Body, Body> simplified;
  for (const Body& body : bodies) {
    Body longest = body;
    for (const Body& other : bodies) {
      if (extends(*other, *longest)) longest = other;
    }
    if (!simplified.contains(longest)) simplified[longest] = std::make_shared<Graph>(simplify(*longest));
    simplified[body] = simplified[longest];
  }
  return simplified;
}

Values drop_unread_scan_outputs(const Values& roots) {
  std::map<Body, std::set<int>> kept;  // The places of the results that stay.
  for (const Value& value : topological_order(roots)) {
    if (value->op != Op::Result) continue;
    const auto& spec = value->operands[0]->get<ScanSpec>();
    for (int carry = 0; carry < spec.carries; ++carry) kept[spec.body].insert(carry);
    kept[spec.body].insert(value->get<int>());
  }
  if (kept.empty()) return roots;

  std::map<Body, std::set<int>> old_places;
  return rewrite(roots, [&](const Value& value) -> Value {
    if (value->op == Op::Scan) {
      const Body& body = value->get<ScanSpec>().body;
      Graph pruned{body->parameters, {}};
      for (const int place : kept.at(body)) pruned.results.push_back(body->results[place]);
      const Body shorter = std::make_shared<Graph>(std::move(pruned));
      old_places[shorter] = kept.at(body);
      return with_body(value, shorter);
    }
    if (value->op != Op::Result) return value;
    const std::set<int>& places = old_places.at(value->operands[0]->get<ScanSpec>().body);
    const auto place = static_cast<int>(std::distance(places.begin(), places.find(value->get<int>())));
    return std::make_shared<Node>(Op::Result, value->type, value->operands, place);
  });
}

}  // namespace

Graph simplify(const Graph& graph) {
  const std::map<Body, Body> bodies = simplify_bodies(graph.results);
  Expressions expressions;
  const Values results = rewrite(graph.results, [&](const Value& value) {
    return expressions.intern(value->op == Op::Scan ? with_body(value, bodies.at(value->get<ScanSpec>().body))
                                                    : fold(value));
  });
  return {graph.parameters, drop_unread_scan_outputs(results)};
}

}  // namespace kerata::graph
