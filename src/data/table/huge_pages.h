#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace kerata::tables {

// Page faults would otherwise take a good part of the time that a large table does.
template <class Container>
void reserve_on_huge_pages(Container& container, std::size_t size) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  container.reserve(size);
  void* start = container.data();
  std::size_t bytes = size * sizeof(typename Container::value_type);
  if (std::align(kHugePage, kHugePage, start, bytes) == nullptr) return;
  madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);  // Only a hint: failure is harmless.
}

}  // namespace kerata::tables
