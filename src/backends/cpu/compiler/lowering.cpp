#include "backends/cpu/compiler/lowering.h"

#include "backends/cpu/steps/steps.h"
#include "core/format.h"

namespace kerata::backends::cpu {

using graph::Op;

Lowering::Lowering(const graph::Graph& graph, int state, const Settings& settings,
                   std::unordered_map<graph::Value, Placements> placements)
    : settings_(settings), on_offer_(std::move(placements)) {
  for (const graph::Value& parameter : graph.parameters) slots[define(parameter)].external = true;
  for (int i = 0; i < state; ++i) replaced_state_.emplace(without_reshapes(graph.results[i]), i);
}

Slot Lowering::add_slot(SlotInfo info) {
  slots.push_back(std::move(info));
  return static_cast<Slot>(slots.size()) - 1;
}

Slot Lowering::define(const graph::Value& value) {
  const Slot slot = add_slot({value->type.bytes()});
  views_[*value] = View::row_major(slot, value->shape().sizes());
  return slot;
}

void Lowering::define_within(const graph::Value& value, Slot slot, std::int64_t offset) {
  View& view = views_[*value] = View::row_major(slot, value->shape().sizes());
  view.offset = offset;
}

void Lowering::define_results(const graph::Value& node, std::vector<Slot> results) {
  results_[node] = std::move(results);
}

Placements Lowering::take_placements(const graph::Value& value) {
  auto offer = on_offer_.extract(value);
  return offer ? taken_.insert(std::move(offer)).position->second : Placements{.is_needed_whole = true};
}

bool Lowering::is_placed_in(const graph::Value& concatenation, const graph::Value& part) const {
  const auto taken = taken_.find(without_reshapes(part));
  return taken != taken_.end() && std::ranges::count(taken->second.all, concatenation, &Placement::target) > 0;
}

const View& Lowering::view(const graph::Value& value) {
  if (const View* known = views_.find(*value)) return *known;
  View found = find_view(value);
  return views_[*value] = std::move(found);
}

View Lowering::find_view(const graph::Value& value) {
  const graph::Sizes& sizes = value->shape().sizes();
  switch (value->op) {
    case Op::Parameter: reject("a result depends on a parameter, {}, that is not the graph's", value->type);
    case Op::Constant: return View::row_major(add_slot({value->type.bytes(), true, value->get<Array>()}), sizes);
    case Op::ReplicaId: {
      const int rank = settings_.collectives != nullptr ? settings_.collectives->rank() : 0;
      return View::row_major(add_slot({4, true, Array::scalar(rank, DType::UInt32)}), sizes);
    }
    case Op::Result: return View::row_major(results_.at(value->operands[0])[value->get<int>()], sizes);
    case Op::Iota: {
      View iota{kIndices, 0, sizes, graph::Sizes(sizes.size())};
      iota.strides[value->get<int>()] = 1;
      return iota;
    }
    default: break;
  }
  if (!is_view(*value))
    throw Error(fmt::format("internal error: {} is used before it is computed", to_string(value->op)));
  const graph::Value& operand = value->operands[0];
  if (std::optional<View> direct = apply_view(*value, view(operand))) return *std::move(direct);
  return View::row_major(copy(operand), sizes);
}

Place Lowering::contiguous(const graph::Value& value) {
  if (!view(value).is_contiguous()) copy(value);
  const View flat = view(value).collapsed();
  return {flat.slot, flat.offset * static_cast<std::int64_t>(size_of(value->dtype()))};
}

Slot Lowering::copy(const graph::Value& value) {
  lower_elementwise(*this, Group{.outputs = {value}});
  return view(value).slot;
}

std::optional<Slot> Lowering::state_replaced_by(const graph::Value& value) const {
  const auto found = replaced_state_.find(value);
  return found == replaced_state_.end() ? std::nullopt : std::optional(found->second);
}

StepBuilder::StepBuilder(Lowering& lowering, std::string name) : lowering_(&lowering), step_{std::move(name)} {}

StepBuilder::StepBuilder(Lowering& lowering, const graph::Node& node)
    : StepBuilder(lowering, std::string(to_string(node.op))) {
  for (std::size_t i = 0; i < std::min<std::size_t>(node.operands.size(), 2); ++i) {
    step_.name += " " + to_string(node.operands[i]->shape());
  }
}

StepBuilder::StepBuilder(Lowering& lowering, const Group& group) : StepBuilder(lowering, *group.anchor) {
  if (!group.members.empty()) step_.name += fmt::format(" with {} ops", group.members.size());
}

void StepBuilder::note_read(Slot slot, std::int64_t bytes) {
  if (slot == kIndices || std::ranges::find(step_.reads, slot) != step_.reads.end()) return;
  step_.reads.push_back(slot);
  step_.bytes_accessed += static_cast<double>(std::min(bytes, lowering_->slots[slot].bytes));
}

Place StepBuilder::read(const graph::Value& value) {
  const Place place = read_in_order(value);
  read_freely_.push_back(place.slot);
  return place;
}

View StepBuilder::read_view(const graph::Value& value) {
  View view = lowering_->view(value);
  note_read(view.slot, value->type.bytes());
  read_freely_.push_back(view.slot);
  return view;
}

Place StepBuilder::read_in_order(const graph::Value& value) {
  const Place place = lowering_->contiguous(value);
  note_read(place.slot, value->type.bytes());
  if (value->type.bytes() != lowering_->slots[place.slot].bytes) read_freely_.push_back(place.slot);
  return place;
}

Place StepBuilder::write(const graph::Value& value) {
  step_.writes.push_back(lowering_->define(value));
  step_.bytes_accessed += static_cast<double>(value->type.bytes());
  return {step_.writes.back()};
}

Place StepBuilder::write_part(const graph::Value& value, std::int64_t bytes) {
  const Slot slot = lowering_->is_defined(value) ? lowering_->view(value).slot : lowering_->define(value);
  if (std::ranges::count(step_.writes, slot) == 0) step_.writes.push_back(slot);
  step_.bytes_accessed += static_cast<double>(bytes);
  return {slot};
}

Place StepBuilder::write_bytes(std::int64_t bytes) {
  step_.writes.push_back(lowering_->add_slot({bytes}));
  return {step_.writes.back()};
}

void StepBuilder::allow_overwrite(Place written, Place read) {
  if (lowering_->slots[written.slot].bytes == lowering_->slots[read.slot].bytes) {
    step_.overwrites.push_back({written.slot, read.slot});
  }
}

std::int64_t StepBuilder::reserve_scratch(std::int64_t bytes) {
  return std::exchange(step_.scratch_bytes, step_.scratch_bytes + round_up(bytes, kCacheLine));
}

void StepBuilder::finish(std::function<void(const Frame&)> run) {
  std::erase_if(step_.overwrites, [&](const Overwrite& overwrite) {
    return std::ranges::find(read_freely_, overwrite.read) != read_freely_.end();
  });
  step_.run = std::move(run);
  lowering_->steps.push_back(std::move(step_));
}

}  // namespace kerata::backends::cpu
