#include "backends/cpu/compiler/memory_plan.h"

namespace kerata::backends::cpu {
namespace {

// A stretch of the arena, held from one step to another by one slot or by several that overwrite each other.
struct Tenancy {
  std::int64_t bytes = 0;
  int first = 0, last = 0;
  std::int64_t offset = 0;
};

// Largest first, each in the lowest gap that is free for all its life. Returns the arena's size.
std::int64_t assign_offsets(std::vector<Tenancy>& tenancies) {
  std::vector<Tenancy*> by_size, by_offset;
  by_size.reserve(tenancies.size());
  for (Tenancy& tenancy : tenancies) by_size.push_back(&tenancy);
  std::ranges::stable_sort(by_size, std::greater{}, &Tenancy::bytes);

  std::int64_t arena_bytes = 0;
  for (Tenancy* tenancy : by_size) {
    for (const Tenancy* other : by_offset) {
      if (other->offset >= tenancy->offset + tenancy->bytes) break;
      if (other->first <= tenancy->last && tenancy->first <= other->last) {
        tenancy->offset = std::max(tenancy->offset, other->offset + other->bytes);
      }
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, tenancy->offset, {}, &Tenancy::offset), tenancy);
    arena_bytes = std::max(arena_bytes, tenancy->offset + tenancy->bytes);
  }
  return arena_bytes;
}

}  // namespace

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
