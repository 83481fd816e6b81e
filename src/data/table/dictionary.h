#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "data/table/huge_pages.h"
#include "data/table/row_block.h"

namespace kerata::tables {

// A column as its different cells and a code for each row, so that each spelling is interpreted only once.
class Dictionary {
 public:
  struct Entry {
    std::string_view cell;
    std::int64_t first_line;
    std::int64_t count;
  };

  void add(const RowBlock& block, std::size_t column) {
    while ((entries_.size() + block.rows()) * 2 > slots_.size()) grow();
    // The slots of a large dictionary are out of the cache, so all of them are asked for before one is used.
    std::array<std::uint32_t, RowBlock::kMaxRows> hashes;
    for (std::size_t row = 0; row < block.rows(); ++row) {
      hashes[row] = static_cast<std::uint32_t>(std::hash<std::string_view>()(block.cell(row, column)));
      __builtin_prefetch(&slots_[hashes[row] & (slots_.size() - 1)]);
    }
    for (std::size_t row = 0; row < block.rows(); ++row) add(block.cell(row, column), hashes[row], block.line(row));
  }

  void reserve(std::size_t rows) { reserve_on_huge_pages(codes_, rows); }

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

  void add(std::string_view cell, std::uint32_t hash, std::int64_t line) {
    Slot* slot = find(hash, [&](const Slot& used) { return used.hash == hash && entries_[used.code].cell == cell; });
    if (slot->code < 0) {
      *slot = {hash, static_cast<std::int32_t>(entries_.size())};
      entries_.push_back({cell, line, 0});
    }
    ++entries_[slot->code].count;
    codes_.push_back(slot->code);
  }

  void grow() {
    const std::vector<Slot> old = std::exchange(slots_, {});
    const std::size_t size = std::max(RowBlock::kMaxRows, old.size()) * 2;
    reserve_on_huge_pages(slots_, size);
    slots_.resize(size);
    reserve_on_huge_pages(entries_, size / 2);
    for (const Slot& slot : old) {
      if (slot.code >= 0) *find(slot.hash, [](const Slot&) { return false; }) = slot;
    }
  }

  std::vector<Slot> slots_;
  std::vector<Entry> entries_;
  std::vector<std::int32_t> codes_;
};

}  // namespace kerata::tables
