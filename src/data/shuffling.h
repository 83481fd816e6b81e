#pragma once

#include <vector>

#include "core/random.h"
#include "data/stage.h"

namespace kerata::data {

// Fisher-Yates, written out because std::shuffle differs between standard libraries.
template <class T>
void permute(std::vector<T>& items, RandomStream random) {
  for (auto left = static_cast<std::uint32_t>(items.size()); left > 1; --left) {
    std::swap(items[left - 1], items[random.below(left)]);
  }
}

// Holds `size` elements of `input`, or without one a fixed number of bytes, and hands out a random one for each that
// comes in. The order depends on `key`, and not on how many elements are asked for at a time.
std::unique_ptr<Cursor> buffered_shuffle(std::unique_ptr<Cursor> input, const Layout& layout,
                                         std::optional<std::int64_t> size, std::uint64_t key);

}  // namespace kerata::data
