#include "backends/pjrt/stages.h"

#include <algorithm>
#include <unordered_map>

#include "graph/ops.h"
#include "graph/transform.h"

namespace kerata::backends::pjrt {
namespace {

using graph::Op;
using graph::Value;
using graph::Values;

// Each piece makes these for itself, so that they need no memory.
bool is_free_to_repeat(const Value& value) {
  return value->op == Op::Broadcast || value->op == Op::Iota || splat_value(value).has_value();
}

// Stages alternate: a piece, a loop, a piece, and so on, and last a piece.
class Cutter {
 public:
  explicit Cutter(const graph::Graph& graph) {
    for (const Value& parameter : graph.parameters) slot_of(parameter);
    const Values order = graph::topological_order(graph.results);
    place_in_stages(order);
    for (const Value& value : order) add(value);
    for (const Value& result : graph.results) stages_.results.push_back(slot_of(result));
    for (const Value& value : order) export_if_shared(value);
  }

  Stages take() { return std::move(stages_); }

 private:
  void place_in_stages(const Values& order) {
    std::vector<Stage>& all = stages_.in_order;
    for (const Value& value : order) {
      if (!may_never_end(*value)) continue;
      all.resize(all.size() + 2);
      all.back().node = value;
      places_[value] = all.size() - 1;
    }
    all.emplace_back();
    copies_.resize(all.size());
    for (auto value = order.rbegin(); value != order.rend(); ++value) {
      const std::size_t place = places_.try_emplace(*value, all.size() - 1).first->second;
      const std::size_t piece = all[place].node ? place - 1 : place;
      for (const Value& operand : (*value)->operands) {
        std::size_t& needed_by = places_.try_emplace(operand, piece).first->second;
        needed_by = std::min(needed_by, piece);
      }
    }
    for (const Value& value : order) {
      if (value->op == Op::Result) places_[value] = places_[value->operands[0]];
    }
  }

  void add(const Value& value) {
    const std::size_t place = places_.at(value);
    Stage& stage = stages_.in_order[place];
    if (value == stage.node) {
      for (const Value& operand : value->operands) stage.reads.push_back(slot_of(operand));
      for (const Value& result : graph::results_of(value)) stage.writes.push_back(slot_of(result));
    } else if (stage.node) {
      slots_[value] = stage.writes[value->get<int>()];
    } else if (value->op != Op::Parameter) {
      copy_into(place, value);
    }
  }

  // What stands for `value` in a piece: a copy of it, or a parameter.
  Value copy_into(std::size_t place, const Value& value) {
    if (const auto known = copies_[place].find(value); known != copies_[place].end()) return known->second;
    if (value->op != Op::Parameter && (places_.at(value) == place || is_free_to_repeat(value))) {
      Values operands = value->operands;
      for (Value& operand : operands) operand = copy_into(place, operand);  // Shallow: they were added first.
      return copies_[place][value] = with_operands(value, std::move(operands));
    }
    Stage& stage = stages_.in_order[place];
    stage.reads.push_back(slot_of(value));
    return copies_[place][value] = stage.piece.parameters.emplace_back(graph::parameter(value->type));
  }

  void export_if_shared(const Value& value) {
    const std::size_t place = places_.at(value);
    Stage& stage = stages_.in_order[place];
    if (stage.node || value->op == Op::Parameter || !slots_.contains(value)) return;
    stage.piece.results.push_back(copies_[place].at(value));
    stage.writes.push_back(slots_.at(value));
  }

  std::size_t slot_of(const Value& value) {
    const auto [slot, is_new] = slots_.try_emplace(value, stages_.slots.size());
    if (is_new) stages_.slots.push_back(value->type);
    return slot->second;
  }

  Stages stages_;
  std::unordered_map<Value, std::size_t> places_, slots_;
  std::vector<std::unordered_map<Value, Value>> copies_;  // By stage.
};

void find_last_reads(Stages& stages) {
  std::vector<bool> needed(stages.slots.size());
  for (const std::size_t slot : stages.results) needed[slot] = true;
  for (auto stage = stages.in_order.rbegin(); stage != stages.in_order.rend(); ++stage) {
    for (const std::size_t slot : stage->reads) {
      if (!needed[slot]) stage->last_reads.push_back(slot);
      needed[slot] = true;
    }
  }
}

// Puts `slot` at `place` in a list of slots, and its value likewise.
void move_to(int place, std::size_t slot, Slots& slots, Values& values) {
  const auto found = std::ranges::find(slots, slot) - slots.begin();
  std::swap(slots[place], slots[found]);
  std::swap(values[place], values[found]);
}

// A piece that is the last to read an array of the state, and computes its next value, updates it in place.
void pair_state(Stage& stage, const Slots& results, std::size_t state) {
  for (const std::size_t slot : stage.last_reads) {
    if (slot >= state || std::count(stage.writes.begin() + stage.state, stage.writes.end(), results[slot]) == 0) {
      continue;
    }
    move_to(stage.state, slot, stage.reads, stage.piece.parameters);
    move_to(stage.state++, results[slot], stage.writes, stage.piece.results);
  }
}

}  // namespace

Stages cut_at_while_loops(const graph::Graph& graph, int state) {
  Stages stages = Cutter(graph).take();
  std::erase_if(stages.in_order, [](const Stage& stage) { return stage.writes.empty(); });
  find_last_reads(stages);
  for (Stage& stage : stages.in_order) {
    if (!stage.node) pair_state(stage, stages.results, state);
  }
  return stages;
}

}  // namespace kerata::backends::pjrt
