#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace kerata::tables {

// A column as its different cells and a code for each row, so that each spelling is interpreted only once.
class Dictionary {
 public:
  struct Entry {
    std::string_view cell;
    std::int64_t first_line;
    std::int64_t count;
  };

  void add(std::string_view cell, std::int64_t line) {
    if (entries_.size() * 2 >= slots_.size()) grow();
    const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(cell));
    Slot* slot = find(hash, [&](const Slot& used) { return used.hash == hash && entries_[used.code].cell == cell; });
    if (slot->code < 0) {
      *slot = {hash, static_cast<std::int32_t>(entries_.size())};
      entries_.push_back({cell, line, 0});
    }
    ++entries_[slot->code].count;
    codes_.push_back(slot->code);
  }

  // In the order of their first lines.
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<std::int32_t>& codes() const { return codes_; }

 private:
  // Open addressing: a column of identifiers has millions of entries, and std::unordered_map allocates for each.
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t code = -1;
  };

  Slot* find(std::uint32_t hash, const auto& matches) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = hash & mask;
    while (slots_[at].code >= 0 && !matches(slots_[at])) at = (at + 1) & mask;
    return &slots_[at];
  }

  void grow() {
    std::vector<Slot> old(std::max<std::size_t>(8, slots_.size() * 2));
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.code >= 0) *find(slot.hash, [](const Slot&) { return false; }) = slot;
    }
  }

  std::vector<Slot> slots_;
  std::vector<Entry> entries_;
  std::vector<std::int32_t> codes_;
};

}  // namespace kerata::tables
