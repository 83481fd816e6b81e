#include "backends/cpu/compiler/memory_plan.h"

#include "backends/cpu/compiler/arena.h"

namespace kerata::backends::cpu {

MemoryPlan plan_memory(const std::vector<Step>& steps, const std::vector<SlotInfo>& slots) {
  constexpr int kNone = -1;
  const int end = static_cast<int>(steps.size());
  std::vector<int> last_read(slots.size(), kNone), tenancy_of(slots.size(), kNone);
  for (int i = 0; i < end; ++i) {
    for (const Slot slot : steps[i].reads) last_read[slot] = i;
  }

  MemoryPlan plan;
  std::vector<Tenancy> tenancies;
  for (int i = 0; i < end; ++i) {
    const std::vector<Overwrite>& overwrites = steps[i].overwrites;
    std::vector<Slot> overwritten;
    for (const Slot slot : steps[i].writes) {
      if (tenancy_of[slot] != kNone) continue;  // Another part of a concatenation.
      const SlotInfo& info = slots[slot];
      if (const std::optional<Slot> home = info.destination) {
        const bool free = last_read[*home] < i ||
                          (last_read[*home] == i && std::ranges::count(overwrites, Overwrite{slot, *home}) > 0);
        (free ? plan.written_home : plan.copied_home).push_back({slot, *home, info.bytes});
        if (free) continue;
      }

      const auto dying = std::ranges::find_if(overwrites, [&](const Overwrite& overwrite) {
        const int tenancy = tenancy_of[overwrite.read];
        return overwrite.written == slot && tenancy != kNone && tenancies[tenancy].last == i &&
               std::ranges::count(overwritten, overwrite.read) == 0;
      });
      if (dying == overwrites.end()) {
        tenancy_of[slot] = static_cast<int>(tenancies.size());
        tenancies.push_back({round_up(info.bytes, kCacheLine), i});
      } else {
        tenancy_of[slot] = tenancy_of[dying->read];
        overwritten.push_back(dying->read);
      }
      tenancies[tenancy_of[slot]].last = info.destination ? end : std::max(i, last_read[slot]);
    }
  }

  plan.arena_bytes = assign_offsets(tenancies);
  for (Slot slot = 0; slot < std::ssize(slots); ++slot) {
    if (tenancy_of[slot] != kNone) plan.in_arena.push_back({slot, tenancies[tenancy_of[slot]].offset});
  }
  return plan;
}

}  // namespace kerata::backends::cpu
