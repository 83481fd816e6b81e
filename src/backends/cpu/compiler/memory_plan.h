#pragma once

#include <vector>

#include "backends/cpu/compiler/lowering.h"

namespace kerata::backends::cpu {

struct MemoryPlan {
  struct Pair {
    Slot slot = 0, destination = 0;
    std::int64_t bytes = 0;
  };

  std::int64_t arena_bytes = 0;
  std::vector<Place> in_arena;     // Each slot with its offset in the arena.
  std::vector<Pair> written_home;  // Results that are computed right in their destinations.
  std::vector<Pair> copied_home;   // Results whose destinations are in use until the last step has run.
};

MemoryPlan plan_memory(const std::vector<Step>& steps, const std::vector<SlotInfo>& slots);

}  // namespace kerata::backends::cpu
