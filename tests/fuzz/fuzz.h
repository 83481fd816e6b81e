#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "data/byte_source.h"
#include "kerata/error.h"

// Each target defines this. It may throw an InputError, which is how a parser refuses; anything else is a finding.
void fuzz(std::string_view input);

namespace kerata::test {

// For what must hold of any input that is accepted.
inline void require(bool holds) {
  if (!holds) std::abort();
}

class MemorySource final : public data::ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : rest_(std::as_bytes(std::span(bytes))), size_(bytes.size()) {}

  std::size_t read_some(std::span<std::byte> out) override {
    const std::size_t count = std::min(out.size(), rest_.size());
    std::copy_n(rest_.begin(), count, out.begin());
    rest_ = rest_.subspan(count);
    return count;
  }

  std::uint64_t max_size() const override { return size_; }

 private:
  std::span<const std::byte> rest_;
  std::size_t size_;
};

}  // namespace kerata::test
