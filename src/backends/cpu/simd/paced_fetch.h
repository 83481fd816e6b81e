#pragma once

#include <cstdint>

namespace kerata::backends::cpu::simd {

// Two arrays of a kernel, fetched in order at the pace of its arithmetic, which then hides the wait.
struct PacedFetches {
  static constexpr int kFractionBits = 16;

  // Positions are in bytes.
  struct Stream {
    void start(const float* floats, double bytes_a_term) {
      array = reinterpret_cast<const char*>(floats);
      bytes_per_term = static_cast<std::int64_t>(bytes_a_term * (1 << kFractionBits));
    }

    const char* array = nullptr;
    std::int64_t next = 0, due = 0;
    std::int64_t bytes_per_term = 0;  // With kFractionBits.
  };

  // To be called before so many multiply-adds.
  [[gnu::always_inline]] void keep_pace(std::int64_t terms) {
    advance(source, terms);
    advance(target, terms);
  }

  Stream source, target;

 private:
  [[gnu::always_inline]] static void advance(Stream& stream, std::int64_t terms) {
    constexpr std::int64_t kLine = 64;
    const std::int64_t due = stream.due += stream.bytes_per_term * terms >> kFractionBits;
    std::int64_t next = stream.next;
    for (; next < due; next += kLine) __builtin_prefetch(stream.array + next, 0, 2);
    stream.next = next;
  }
};

}  // namespace kerata::backends::cpu::simd
