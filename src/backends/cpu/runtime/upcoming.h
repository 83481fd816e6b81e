#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace kerata::backends::cpu {

// Memory that one worker will want soon. A product's innermost loop fetches a little of it at each turn, so that its
// arithmetic hides the wait. Fetching it in bursts would not: a core can wait for only a few lines at once.
class Upcoming {
 public:
  // Each turn fetches the line at `next`, and moves on by `step` bytes.
  struct Stretch {
    const char* next = nullptr;
    std::int64_t step = 0, turns = 0;
  };

  // These are only hints, so what does not fit is dropped.
  void add_lines(const void* first, std::int64_t stride_bytes, std::int64_t count) {
    if (count_ < stretches_.size()) stretches_[count_++] = {static_cast<const char*>(first), stride_bytes, count};
  }
  void add_bytes(const void* first, std::int64_t bytes) {
    constexpr std::int64_t kBytesATurn = 32;  // About half of what main memory can give one core.
    add_lines(first, kBytesATurn, bytes / kBytesATurn);
  }

  bool empty() const { return count_ == 0; }

  // What a loop of so many turns is to fetch. There must be something.
  Stretch take(std::int64_t turns) {
    Stretch& rest = stretches_[count_ - 1];
    const Stretch taken{rest.next, rest.turns < turns ? rest.step * rest.turns / turns : rest.step, turns};
    if (rest.turns > turns) {
      rest = {rest.next + rest.step * turns, rest.step, rest.turns - turns};
    } else {
      --count_;
    }
    return taken;
  }

 private:
  std::size_t count_ = 0;
  std::array<Stretch, 8> stretches_;
};

}  // namespace kerata::backends::cpu
