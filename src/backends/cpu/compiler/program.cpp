#include "backends/cpu/compiler/program.h"

#include <cstring>

#include "backends/cpu/compiler/passes.h"
#include "backends/cpu/compiler/schedule.h"
#include "backends/cpu/packed/packed_layers.h"
#include "backends/cpu/runtime/profile.h"
#include "backends/cpu/steps/all_reduce.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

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

Program::Program(const graph::Graph& given, int state, const Settings& settings) : packed_(settings.packed) {
  graph::Graph graph = given;
  // A step that packs a fixed parameter, or that other ranks wait for, cannot be skipped.
  if (settings.fixed.empty() && settings.collectives == nullptr) guard_ = Guard(graph, state);
  graph = rewrite_for_kernels(std::move(graph), settings);
  const PackedLayers packed(graph.results, settings);
  const std::vector<Group> groups = group_into_kernels(graph.results, packed.groups());
  Lowering lowering(graph, state, settings, find_placements(groups, graph.results));
  if (settings.collectives != nullptr) {
    lower_across_ranks(lowering, groups);
  } else {
    if (!settings.packed) deferral_ = Deferral(graph, state, groups);
    for (const Group& group : groups) {
      if (!packed.lower(lowering, group) && !deferral_.lower(lowering, group)) group.kernel->lower(lowering, group);
    }
  }
  for (int i = 0; i < std::ssize(given.results); ++i) {
    result_slots_.push_back(i < state ? i : lowering.add_slot({graph.results[i]->type.bytes(), true}));
    send_to(result_slots_[i], graph.results[i], lowering);
  }
  guard_.lower(lowering, graph.results);
  steps_ = schedule(std::move(lowering.steps), lowering.slots);
  unguarded_steps_ = guard_.divide(steps_, lowering.slots);
  plan_ = plan_memory(steps_, lowering.slots);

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

void Program::run(const Workers& workers, bool fixed_changed) {
  for (const auto& result : plan_.written_home) addresses_[result.slot] = addresses_[result.destination];
  const Frame frame{addresses_.data(), workers, fixed_changed};
  run_steps(std::span(steps_).first(unguarded_steps_), frame);
  const bool is_held = guard_.holds(frame);
  if (is_held) {
    deferral_.stop(frame);
  } else {
    run_steps(std::span(steps_).subspan(unguarded_steps_), frame);
  }
  for (const auto& result : plan_.copied_home) {
    if (is_held && guard_.covers(result.destination)) continue;
    std::memcpy(addresses_[result.destination], addresses_[result.slot], result.bytes);
  }
}

void Program::repeat(const Workers& workers, std::int64_t runs) {
  deferral_.expect_runs(runs);
  for (std::int64_t i = 0; i < runs; ++i) run(workers);
}

}  // namespace kerata::backends::cpu
