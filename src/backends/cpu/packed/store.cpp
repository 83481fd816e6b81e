#include "backends/cpu/packed/store.h"
#include <bit>
#include <utility>
#include "backends/cpu/runtime/step.h"
#include "core/memory.h"

namespace kerata::backends::cpu::packed {

std::optional<Store::Range> Store::range_before(const Array& weights) const {
  const auto found = ranges_.find(weights.bytes().data());
  return found == ranges_.end() ? std::nullopt : std::optional(found->second);
}

const float* Store::find(const Arrays& sources, std::vector<std::int64_t> form, std::int64_t words,
                         std::int64_t bytes_in_all, const std::function<void(float*)>& pack) {
  // Small arrays are made anew for each graph, so they are known by their elements.
  constexpr std::int64_t kMostCompared = 1024;
  for (const Array& source : sources) {
    form.push_back(source.defined() ? source.size() : -1);
    if (!source.defined()) continue;
    form.insert(form.end(), source.shape().begin(), source.shape().end());
    if (source.size() > kMostCompared) {
      form.push_back(reinterpret_cast<std::intptr_t>(source.bytes().data()));
    } else {
      for (const float value : source.values()) form.push_back(std::bit_cast<std::int32_t>(value));
    }
  }
  const std::scoped_lock lock(mutex_);
  if (const auto known = packed_.find(form); known != packed_.end()) return known->second.words;
  const std::int64_t bytes = round_up(words * 4, kCacheLine);
  if (used_ + bytes > slab_bytes_ || slabs_.empty()) {
    const std::int64_t wanted = std::max(bytes, bytes_in_all + bytes_in_all / 8);
    slabs_.push_back(allocate(wanted));
    slab_bytes_ = wanted;
    used_ = 0;
  }
  auto* target = reinterpret_cast<float*>(slabs_.back().get() + std::exchange(used_, used_ + bytes));
  std::fill_n(target, words, 0.0F);
  pack(target);
  packed_.emplace(std::move(form), Packed{sources, target});
  return target;
}

}  // namespace kerata::backends::cpu::packed
