#pragma once

#include <array>
#include <cstdint>

namespace kerata::backends::cpu::simd {

// Two arrays that are fetched in order, at the pace of a kernel's arithmetic, which then hides the wait.
struct PacedFetches {
  static constexpr int kFractionBits = 16;

  // Positions are in bytes.
  struct Stream {
    const char* array = nullptr;
    std::int64_t next = 0, due = 0;
    std::int64_t bytes_per_term = 0;  // With kFractionBits.
  };

  // To be called before so many multiply-adds.
  [[gnu::always_inline]] void keep_pace(std::int64_t terms) {
    advance(streams[0], terms);
    advance(streams[1], terms);
  }

  std::array<Stream, 2> streams;

 private:
  [[gnu::always_inline]] static void advance(Stream& stream, std::int64_t terms) {
    const std::int64_t due = stream.due += stream.bytes_per_term * terms >> kFractionBits;
    std::int64_t next = stream.next;
    for (; next < due; next += 64) __builtin_prefetch(stream.array + next, 0, 2);
    stream.next = next;
  }
};

}  // namespace kerata::backends::cpu::simd
