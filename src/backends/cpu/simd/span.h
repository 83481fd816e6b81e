#pragma once

#include <algorithm>
#include <cstdint>

namespace kerata::backends::cpu::simd {

// The places from `begin` up to, but not including, `end`.
struct Span {
  std::int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }

  Span within(const Span& other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  // The shortest that holds both.
  Span joined(const Span& other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
  // Its part of at most `size` places from `first` on.
  Span part(std::int64_t first, std::int64_t size) const { return within({first, first + size}); }

  std::int64_t begin = 0, end = 0;
};

}  // namespace kerata::backends::cpu::simd
