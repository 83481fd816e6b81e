#include "graph/closure.h"

#include <algorithm>
#include <unordered_map>

#include "graph/ops.h"
#include "graph/transform.h"

namespace kerata::graph {
namespace {

// A body makes these for nothing, and capturing one would store what need never be stored.
bool is_free_to_recompute(const Value& value) {
  return value->op == Op::Broadcast || value->op == Op::Iota || splat_value(value).has_value();
}

class Closer {
 public:
  Closer(Serial since, Hoist hoist) : since_(since), hoist_(hoist) {}

  Values closed_results(const Graph& open) {
    inside_.clear();
    for (const Value& own : open.parameters) inside_.emplace(own.get(), own);
    for (const Value& value : topological_order(open.results, since_)) {
      if (belongs_inside(*value)) inside_.emplace(value.get(), with_operands(value, seen_inside(value->operands)));
    }
    return seen_inside(open.results);
  }

  Values captured, stand_ins;

 private:
  bool belongs_inside(const Node& node) const {
    if (node.op == Op::Parameter || node.serial < since_) return false;
    if ((hoist_ == Hoist::Nothing && node.op != Op::Result) || may_never_end(node)) return true;
    return std::ranges::any_of(node.operands, [&](const Value& operand) { return inside_.contains(operand.get()); });
  }

  Values seen_inside(Values values) {
    for (Value& value : values) value = inside_.contains(value.get()) ? inside_[value.get()] : brought_in(value);
    return values;
  }

  Value brought_in(const Value& outer) {
    if (is_free_to_recompute(outer)) return with_operands(outer, seen_inside(outer->operands));
    const auto [place, is_new] = places_.emplace(outer.get(), captured.size());
    if (is_new) {
      captured.push_back(outer);
      stand_ins.push_back(parameter(outer->type));
    }
    return stand_ins[place->second];
  }

  Serial since_;
  Hoist hoist_;
  std::unordered_map<const Node*, Value> inside_;
  std::unordered_map<const Node*, std::size_t> places_;  // Among the captured.
};

}  // namespace

Closure close(const std::vector<Graph>& open, Serial since, Hoist hoist) {
  Closer closer(since, hoist);
  std::vector<Graph> closed = open;
  for (Graph& body : closed) body.results = closer.closed_results(body);
  Closure closure{.captured = closer.captured};
  for (Graph& body : closed) {
    body.parameters = joined(std::move(body.parameters), closer.stand_ins);
    closure.bodies.push_back(std::make_shared<Graph>(std::move(body)));
  }
  return closure;
}

Values close_scan(const Values& initial, const Values& inputs, const Graph& open, Serial since, std::int64_t length,
                  bool reverse) {
  const auto [bodies, captured] = close({open}, since, Hoist::Invariants);
  return scan(joined(joined(initial, inputs), captured), bodies[0],
              {length, static_cast<int>(initial.size()), static_cast<int>(inputs.size()), reverse});
}

}  // namespace kerata::graph
