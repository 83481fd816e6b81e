#include "backends/cpu/compiler/guard.h"

#include <optional>

namespace kerata::backends::cpu {
namespace {

struct Hold {
  graph::Value flag;
  bool holds_if = true;

  bool operator==(const Hold&) const = default;
};

// If `next` is a choice by a scalar between `old` and something else.
std::optional<Hold> hold_on(const graph::Value& old, const graph::Value& next) {
  if (next->op != graph::Op::Select || (next->operands[1] != old && next->operands[2] != old)) return std::nullopt;
  const graph::Value& condition = next->operands[0];
  const graph::Value& flag = condition->op == graph::Op::Broadcast ? condition->operands[0] : condition;
  if (flag->shape().rank() > 0) return std::nullopt;
  return Hold{flag, next->operands[1] == old};
}

// Of several flags, that of the largest array.
std::optional<Hold> chief_hold(const graph::Graph& graph, int state) {
  std::optional<Hold> chief;
  std::int64_t most_bytes = 0;
  for (int i = 0; i < state; ++i) {
    const std::int64_t bytes = graph.results[i]->type.bytes();
    if (std::optional<Hold> hold = hold_on(graph.parameters[i], graph.results[i]); hold && bytes > most_bytes) {
      chief = std::move(hold);
      most_bytes = bytes;
    }
  }
  return chief;
}

}  // namespace

Guard::Guard(graph::Graph& graph, int state) {
  const std::optional<Hold> chief = chief_hold(graph, state);
  if (!chief) return;
  holds_if_ = chief->holds_if;
  for (int i = 0; i < state; ++i) {
    if (hold_on(graph.parameters[i], graph.results[i]) != chief) continue;
    covered_.push_back(i);
    graph.results[i] = graph::Value(graph.results[i]->operands[holds_if_ ? 2 : 1]);
  }
  graph.results.push_back(chief->flag);
}

void Guard::lower(Lowering& lowering, const graph::Values& results) {
  if (!covered_.empty()) flag_ = lowering.contiguous(results.back());
}

std::size_t Guard::divide(std::vector<Step>& steps, const std::vector<SlotInfo>& slots) const {
  if (covered_.empty()) return steps.size();
  std::vector<bool> is_needed(slots.size());
  for (std::size_t slot = 0; slot < is_needed.size(); ++slot) {
    const std::optional<Slot> destination = slots[slot].destination;
    is_needed[slot] = destination && !covers(*destination);
  }
  is_needed[flag_.slot] = true;
  std::vector<Step> always, guarded;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const bool always_runs = std::ranges::any_of(step->writes, [&](Slot slot) { return is_needed[slot]; });
    for (const Slot slot : step->reads) is_needed[slot] = is_needed[slot] || always_runs;
    (always_runs ? always : guarded).push_back(std::move(*step));
  }

  // Since this step reads them, the plan of memory lets no step before it overwrite the flag or the old values.
  Step barrier{.name = "guard", .run = [](const Frame&) {}, .reads = covered_};
  barrier.reads.push_back(flag_.slot);
  steps.assign(std::make_move_iterator(always.rbegin()), std::make_move_iterator(always.rend()));
  steps.push_back(std::move(barrier));
  std::move(guarded.rbegin(), guarded.rend(), std::back_inserter(steps));
  return always.size();
}

}  // namespace kerata::backends::cpu
