#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include "kerata/array.h"

namespace kerata::backends::cpu::packed {

// The packed weights of one frozen function, which all its programs share. Threads may compile with it at once.
class Store {
 public:
  struct Range {
    float least = 0, most = 0;
  };
  // By the address of a product's weights: the range of its source. Those products are computed in int8.
  using Ranges = std::map<const std::byte*, Range>;

  explicit Store(Ranges ranges = {}) : ranges_(std::move(ranges)) {}

  std::optional<Range> range_before(const Array& weights) const;

  // So many words, which are zeros until `pack` fills them at the first call with these arrays and this `form`. It must
  // name all else that they depend on. `bytes_in_all` is about what the function's weights take.
  const float* find(const Arrays& sources, std::vector<std::int64_t> form, std::int64_t words,
                    std::int64_t bytes_in_all, const std::function<void(float*)>& pack);

 private:
  struct Packed {
    Arrays sources;  // While they live, no other array has their addresses.
    const float* words = nullptr;
  };

  Ranges ranges_;
  std::mutex mutex_;
  std::map<std::vector<std::int64_t>, Packed> packed_;
  // Layers lie one after another, so that fetching ahead in one runs on into the next.
  std::vector<std::shared_ptr<std::byte>> slabs_;
  std::int64_t used_ = 0, slab_bytes_ = 0;
};

}  // namespace kerata::backends::cpu::packed
