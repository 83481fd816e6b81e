#include "backends/cpu/compiler/schedule.h"

#include <set>

namespace kerata::backends::cpu {
namespace {

enum class Urgency { FreesMemory, TakesMemory, Waits, WouldNeedCopy };

// Takes the most urgent of the steps that are ready, and of those the one listed first. A step's urgency rests on
// counts that are kept up to date, so no step is looked at again unless one of its slots has lost a reader.
class Scheduler {
 public:
  Scheduler(const std::vector<Step>& steps, const std::vector<SlotInfo>& slots)
      : steps_(&steps), slots_(&slots), pending_(steps.size()), uses_(slots.size()) {
    for (const Step& step : steps) {
      for (const Slot slot : step.writes) ++uses_[slot].writers;
    }
    for (int i = 0; i < std::ssize(steps); ++i) {
      for (const Slot slot : steps[i].reads) {
        uses_[slot].readers.push_back(i);
        ++uses_[slot].readers_left;
        pending_[i].missing_inputs += slots[slot].external ? 0 : std::max(uses_[slot].writers, 1);
        pending_[i].waits |= slots[slot].in_flight;
      }
    }
    for (int i = 0; i < std::ssize(steps); ++i) {
      for (const Slot slot : steps[i].writes) {
        if (const std::optional<Slot> destination = slots[slot].destination) {
          uses_[*destination].replacer = i;
          pending_[i].old_readers += uses_[*destination].readers_left;
          pending_[i].old_readers -= static_cast<int>(std::ranges::count(steps[i].reads, *destination));
        } else {
          pending_[i].growth += slots[slot].bytes;
        }
      }
      for (const Slot slot : steps[i].reads) pending_[i].growth -= uses_[slot].readers_left == 1 ? freed_by(slot) : 0;
      if (pending_[i].missing_inputs == 0) ready_.emplace(pending_[i].urgency(), i);
    }
  }

  std::optional<int> take_next() {
    if (ready_.empty()) return std::nullopt;
    const int next = ready_.extract(ready_.begin()).value().second;
    pending_[next].taken = true;
    for (const Slot slot : (*steps_)[next].reads) {
      SlotUses& uses = uses_[slot];
      if (uses.replacer) update(*uses.replacer, [](Pending& step) { --step.old_readers; });
      if (--uses.readers_left != 1) continue;
      for (const int reader : uses.readers) update(reader, [&](Pending& step) { step.growth -= freed_by(slot); });
    }
    for (const Slot slot : (*steps_)[next].writes) {
      for (const int reader : uses_[slot].readers) update(reader, [](Pending& step) { --step.missing_inputs; });
    }
    return next;
  }

 private:
  struct Pending {
    Urgency urgency() const {
      constexpr std::int64_t kNegligibleBytes = 4096;
      if (waits) return Urgency::Waits;
      if (old_readers > 0) return Urgency::WouldNeedCopy;
      return growth <= kNegligibleBytes ? Urgency::FreesMemory : Urgency::TakesMemory;
    }

    int missing_inputs = 0;
    int old_readers = 0;      // Other steps that have yet to read the state that this one replaces.
    std::int64_t growth = 0;  // Of the memory in use, if it ran now.
    bool waits = false, taken = false;
  };

  struct SlotUses {
    std::vector<int> readers;
    int writers = 0, readers_left = 0;
    std::optional<int> replacer;  // The step whose result must end up here.
  };

  std::int64_t freed_by(Slot slot) const {
    const SlotInfo& info = (*slots_)[slot];
    return info.external || info.destination ? 0 : info.bytes;
  }

  template <class Change>
  void update(int number, const Change& change) {
    Pending& step = pending_[number];
    if (step.taken) return;
    if (step.missing_inputs == 0) ready_.erase({step.urgency(), number});
    change(step);
    if (step.missing_inputs == 0) ready_.emplace(step.urgency(), number);
  }

  const std::vector<Step>* steps_;
  const std::vector<SlotInfo>* slots_;
  std::vector<Pending> pending_;
  std::vector<SlotUses> uses_;
  std::set<std::pair<Urgency, int>> ready_;
};

}  // namespace

std::vector<Step> schedule(std::vector<Step> steps, const std::vector<SlotInfo>& slots) {
  Scheduler scheduler(steps, slots);
  std::vector<Step> ordered;
  ordered.reserve(steps.size());
  while (const std::optional<int> next = scheduler.take_next()) ordered.push_back(std::move(steps[*next]));
  return ordered;
}

}  // namespace kerata::backends::cpu
