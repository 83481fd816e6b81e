#pragma once

#include <array>
#include <memory>
#include <optional>
#include <stdexcept>
#include <variant>
#include <vector>

#include "graph/node.h"

namespace kerata::graph {

// What a pass knows of each node. Nodes that were made together are stored together, by their serials, so a walk over a
// large graph stays in the cache where a hash table would miss at each node. References stay valid.
template <class T>
class NodeMap {
 public:
  // Null if the node has no entry.
  const T* find(const Node& node) const {
    const Page* page = pages_.empty() ? nullptr : pages_[place_of(node.serial / kPageSize)].get();
    if (page == nullptr) return nullptr;
    const std::optional<T>& entry = page->entries[node.serial % kPageSize];
    return entry ? &*entry : nullptr;
  }
  bool contains(const Node& node) const { return find(node) != nullptr; }
  const T& at(const Node& node) const {
    if (const T* found = find(node)) return *found;
    throw std::out_of_range("a node is used before it is visited");
  }

  T& operator[](const Node& node) {
    std::optional<T>& entry = entry_of(node);
    return entry ? *entry : entry.emplace(T{});
  }
  // False, and nothing changes, if the node has an entry.
  bool insert(const Node& node, T value = {}) {
    std::optional<T>& entry = entry_of(node);
    if (entry) return false;
    entry = std::move(value);
    return true;
  }

 private:
  static constexpr Serial kPageSize = 32;

  struct Page {
    Serial number = 0;
    std::array<std::optional<T>, kPageSize> entries;
  };

  // Where this page is in the open hash table `pages_`, or would go.
  std::size_t place_of(Serial number) const {
    const std::size_t mask = pages_.size() - 1;
    std::size_t place = number & mask;
    for (std::size_t step = 1; pages_[place] && pages_[place]->number != number; ++step) place = (place + step) & mask;
    return place;
  }

  std::optional<T>& entry_of(const Node& node) {
    if (2 * used_ >= pages_.size()) grow();
    std::unique_ptr<Page>& page = pages_[place_of(node.serial / kPageSize)];
    if (!page) {
      page = std::make_unique<Page>();
      page->number = node.serial / kPageSize;
      ++used_;
    }
    return page->entries[node.serial % kPageSize];
  }

  void grow() {
    std::vector<std::unique_ptr<Page>> earlier(4 * std::max<std::size_t>(pages_.size(), 2));
    earlier.swap(pages_);
    for (std::unique_ptr<Page>& page : earlier) {
      if (page) pages_[place_of(page->number)] = std::move(page);
    }
  }

  std::vector<std::unique_ptr<Page>> pages_;
  std::size_t used_ = 0;
};

using NodeSet = NodeMap<std::monostate>;

}  // namespace kerata::graph
