#include "backends/cpu/compiler/program.h"

#include <cstring>

#include "backends/cpu/compiler/schedule.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {

using graph::Op;

namespace {

void lower_group(Lowering& lowering, const Group& group) {
  if (!group.anchor) return lower_elementwise(lowering, group);
  const graph::Value& node = group.anchor;
  if (takes_epilogue(*node)) return lower_product(lowering, group);
  switch (node->op) {
    case Op::Reduce: return lower_reduce(lowering, group);
    case Op::Pad: return lower_pad(lowering, node);
    case Op::Concatenate: return lower_concatenate(lowering, node);
    case Op::DynamicSlice: return lower_dynamic_slice(lowering, node);
    case Op::DynamicUpdateSlice: return lower_dynamic_update_slice(lowering, node);
    case Op::Gather: return lower_gather(lowering, node);
    case Op::ScatterAdd: return lower_scatter_add(lowering, node);
    case Op::ReduceWindow:
    case Op::MaxPoolGrad: return lower_pooling(lowering, node);
    case Op::Scan: return lower_scan(lowering, node);
    default: return lower_with_onednn(lowering, node);
  }
}

// Gives the result a slot of its own, bound for `destination`. That takes a copy for a parameter, a constant, a view,
// or a value that is already another result.
void send_to(Slot destination, const graph::Value& result, Lowering& lowering) {
  const View& view = lowering.view(result);
  const bool whole = view.is_contiguous() && lowering.slots[view.slot].bytes == result->type.bytes();
  if (whole && view.slot == destination) return;
  const bool available = whole && !lowering.slots[view.slot].external && !lowering.slots[view.slot].destination;
  const Slot slot = available ? view.slot : lowering.copy(result);
  lowering.slots[slot].destination = destination;
}

}  // namespace

Program::Program(const graph::Graph& graph, int state, int threads) {
  Lowering lowering(graph, state, threads);
  for (const Group& group : fuse(graph.results)) lower_group(lowering, group);
  for (int i = 0; i < std::ssize(graph.results); ++i) {
    result_slots_.push_back(i < state ? i : lowering.add_slot({graph.results[i]->type.bytes(), true}));
    send_to(result_slots_[i], graph.results[i], lowering);
  }
  steps_ = schedule(std::move(lowering.steps), lowering.slots);
  plan_ = plan_memory(steps_, lowering.slots);
  profile_ = Profile::if_requested(steps_);

  for (const SlotInfo& slot : lowering.slots) {
    if (slot.constant.defined()) constants_.push_back(slot.constant);
    addresses_.push_back(slot.constant.defined() ? const_cast<std::byte*>(slot.constant.bytes().data()) : nullptr);
  }
  for (const Step& step : steps_) {
    scratch_bytes_ = std::max<std::size_t>(scratch_bytes_, step.scratch_bytes);
    flops_ += step.flops;
    bytes_accessed_ += step.bytes_accessed;
  }
}

void Program::bind_arena(std::byte* arena) {
  for (const Place& place : plan_.in_arena) addresses_[place.slot] = arena + place.offset;
}

void Program::run(const Workers& workers) {
  for (const auto& result : plan_.written_home) addresses_[result.slot] = addresses_[result.destination];
  const Frame frame{addresses_.data(), workers};
  if (profile_) {
    profile_->run(steps_, frame);
  } else {
    for (const Step& step : steps_) step.run(frame);
  }
  for (const auto& result : plan_.copied_home) {
    std::memcpy(addresses_[result.destination], addresses_[result.slot], result.bytes);
  }
}

}  // namespace kerata::backends::cpu
