#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

// A core can wait for only a few cache lines at once. So a kernel is given the memory that will be wanted next, and
// fetches it a little at a time, while its arithmetic hides the wait.
namespace kerata::backends::cpu::simd {

// Each address stands for so many elements.
inline constexpr std::int64_t kPrefetchedFloats = 64;
using Prefetches = std::span<const float* const>;

[[gnu::always_inline]] inline void prefetch_piece(const float* first) {
#pragma GCC unroll 4
  for (int i = 0; i < kPrefetchedFloats; i += 16) __builtin_prefetch(first + i, 0, 2);
}

// These are only hints, so what does not fit is dropped.
class PrefetchList {
 public:
  void add(const float* first, std::int64_t count) {
    const std::int64_t pieces = std::min((count + kPrefetchedFloats - 1) / kPrefetchedFloats, kCapacity - size_);
    for (std::int64_t i = 0; i < pieces; ++i) addresses_[size_++] = first + i * kPrefetchedFloats;
  }

  void add_rows(const float* first, std::int64_t rows, std::int64_t columns, std::int64_t stride) {
    if (stride == columns) return add(first, rows * columns);
    for (std::int64_t row = 0; row < rows; ++row) add(first + row * stride, columns);
  }

  void clear() { size_ = 0; }
  Prefetches addresses() const { return {addresses_.data(), addresses_.data() + size_}; }

 private:
  static constexpr std::int64_t kCapacity = 2048;

  std::int64_t size_ = 0;
  std::array<const float*, kCapacity> addresses_;
};

// Spreads the fetches over a number of turns.
class Prefetcher {
 public:
  Prefetcher(Prefetches addresses, std::int64_t turns) : next_(addresses.data()), end_(next_ + addresses.size()) {
    constexpr std::int64_t kMostATurn = 16;
    if (!addresses.empty()) per_turn_ = std::min((std::ssize(addresses) + turns - 1) / turns, kMostATurn);
  }

  [[gnu::always_inline]] void take_turn() {
    for (const auto* stop = next_ + std::min(per_turn_, end_ - next_); next_ < stop; ++next_) prefetch_piece(*next_);
  }

 private:
  const float *const *next_, *const *end_;
  std::int64_t per_turn_ = 0;
};

}  // namespace kerata::backends::cpu::simd
