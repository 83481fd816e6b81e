#include "backends/cpu/compiler/schedule.h"

#include <set>

namespace kerata::backends::cpu {
namespace {

enum class Urgency { FreesMemory, TakesMemory, Waits, WouldNeedCopy };

Urgency urgency_of(const Step& step, const std::vector<SlotInfo>& slots, const std::vector<int>& readers_left) {
  constexpr std::int64_t kNegligibleBytes = 4096;
  if (std::ranges::any_of(step.reads, [&](Slot slot) { return slots[slot].in_flight; })) return Urgency::Waits;
  std::int64_t growth = 0;
  for (const Slot slot : step.writes) {
    if (const std::optional<Slot> destination = slots[slot].destination) {
      if (readers_left[*destination] > std::ranges::count(step.reads, *destination)) return Urgency::WouldNeedCopy;
    } else {
      growth += slots[slot].bytes;
    }
  }
  for (const Slot slot : step.reads) {
    if (readers_left[slot] == 1 && !slots[slot].external && !slots[slot].destination) growth -= slots[slot].bytes;
  }
  return growth <= kNegligibleBytes ? Urgency::FreesMemory : Urgency::TakesMemory;
}

}  // namespace

std::vector<Step> schedule(std::vector<Step> steps, const std::vector<SlotInfo>& slots) {
  std::vector<std::vector<int>> readers(slots.size());
  std::vector<int> readers_left(slots.size()), missing_inputs(steps.size());
  std::set<int> ready;
  for (int i = 0; i < std::ssize(steps); ++i) {
    for (const Slot slot : steps[i].reads) {
      readers[slot].push_back(i);
      ++readers_left[slot];
      if (!slots[slot].external) ++missing_inputs[i];
    }
    if (missing_inputs[i] == 0) ready.insert(i);
  }

  std::vector<Step> ordered;
  while (!ready.empty()) {
    int next = *ready.begin();
    Urgency best = Urgency::WouldNeedCopy;
    for (auto candidate = ready.begin(); candidate != ready.end() && best != Urgency::FreesMemory; ++candidate) {
      if (const Urgency urgency = urgency_of(steps[*candidate], slots, readers_left); urgency < best) {
        best = urgency;
        next = *candidate;
      }
    }
    ready.erase(next);
    for (const Slot slot : steps[next].reads) --readers_left[slot];
    for (const Slot slot : steps[next].writes) {
      for (const int reader : readers[slot]) {
        if (--missing_inputs[reader] == 0) ready.insert(reader);
      }
    }
    ordered.push_back(std::move(steps[next]));
  }
  return ordered;
}

}  // namespace kerata::backends::cpu
