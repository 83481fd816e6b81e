#include "backends/cpu/compiler/arena.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <span>

namespace kerata::backends::cpu {
namespace {

using Tenancies = std::span<Tenancy* const>;

// Each in turn goes in the lowest gap that is free for all its life. That wastes little, but takes quadratic time.
std::int64_t place_by_search(Tenancies largest_first) {
  std::vector<Tenancy> by_offset;
  std::int64_t top = 0;
  for (Tenancy* tenancy : largest_first) {
    tenancy->offset = 0;
    for (const Tenancy& other : by_offset) {
      if (other.offset >= tenancy->offset + tenancy->bytes) break;
      if (other.first <= tenancy->last && tenancy->first <= other.last) {
        tenancy->offset = std::max(tenancy->offset, other.offset + other.bytes);
      }
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, tenancy->offset, {}, &Tenancy::offset), *tenancy);
    top = std::max(top, tenancy->offset + tenancy->bytes);
  }
  return top;
}

// The free stretches of an arena that has no end.
class FreeGaps {
 public:
  explicit FreeGaps(std::int64_t start) { add(start, std::numeric_limits<std::int64_t>::max() - start); }

  // From the smallest that will do.
  std::int64_t take(std::int64_t bytes) {
    const std::int64_t offset = by_size_.lower_bound({bytes, 0})->second, left = remove(offset) - bytes;
    if (left > 0) add(offset + bytes, left);
    return offset;
  }

  void give_back(std::int64_t offset, std::int64_t bytes) {
    if (by_offset_.contains(offset + bytes)) bytes += remove(offset + bytes);
    if (const auto after = by_offset_.lower_bound(offset); after != by_offset_.begin()) {
      const auto [start, size] = *std::prev(after);
      if (start + size == offset) return add(start, remove(start) + bytes);
    }
    add(offset, bytes);
  }

 private:
  void add(std::int64_t offset, std::int64_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  std::int64_t remove(std::int64_t offset) {
    const std::int64_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  std::map<std::int64_t, std::int64_t> by_offset_;
  std::set<std::pair<std::int64_t, std::int64_t>> by_size_;
};

// From `start` up, as an allocator would while the steps run.
std::int64_t place_step_by_step(Tenancies tenancies, std::int64_t start) {
  std::vector<Tenancy*> by_first(tenancies.begin(), tenancies.end()), by_last = by_first;
  std::ranges::stable_sort(by_first, {}, &Tenancy::first);
  std::ranges::stable_sort(by_last, {}, &Tenancy::last);
  FreeGaps gaps(start);
  std::int64_t top = start;
  auto ended = by_last.begin();
  for (Tenancy* tenancy : by_first) {
    for (; (*ended)->last < tenancy->first; ++ended) gaps.give_back((*ended)->offset, (*ended)->bytes);
    tenancy->offset = gaps.take(tenancy->bytes);
    top = std::max(top, tenancy->offset + tenancy->bytes);
  }
  return top;
}

}  // namespace

std::int64_t assign_offsets(std::vector<Tenancy>& tenancies) {
  constexpr std::size_t kMostSearched = 4096;
  std::vector<Tenancy*> by_size;
  for (Tenancy& tenancy : tenancies) {
    if (tenancy.bytes > 0) by_size.push_back(&tenancy);
  }
  std::ranges::stable_sort(by_size, std::greater{}, &Tenancy::bytes);
  const Tenancies all = by_size;
  if (all.size() <= kMostSearched) return place_by_search(all);

  // Two layers share no memory, which shows where the largest are no larger than the rest.
  const std::int64_t in_one_layer = place_step_by_step(all, 0);
  const std::int64_t in_two = place_step_by_step(all.subspan(kMostSearched), place_by_search(all.first(kMostSearched)));
  return in_two <= in_one_layer ? in_two : place_step_by_step(all, 0);
}

}  // namespace kerata::backends::cpu
