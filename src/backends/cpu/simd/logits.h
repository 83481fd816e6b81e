#pragma once

#include <cstdint>

// What a cross-entropy does to a part of a row of logits. The part is aligned, and has room for whole vectors.
namespace kerata::backends::cpu::simd {

struct LogitsSummary {
  float peak = 0;
  float total = 0;        // Of the powers. They are relative to the peak, or to the lowest float if that is -inf.
  std::int32_t best = 0;  // If asked for: the place of the first NaN, or else of the first peak.
  bool has_nan = false;   // Likewise.
};

struct Logits {
  // Adds `bias`, which has that room too, and leaves the powers.
  LogitsSummary (*exponentiate)(float* logits, const float* bias, std::int64_t count, bool finds_best);
  // Multiplies the powers, and adds them to `sums`, which has that room too.
  void (*scale)(float* powers, std::int64_t count, float factor, float* sums);
  // Stores the sum of so many arrays, which are `stride` apart. These need neither alignment nor room.
  void (*add_up)(const float* first, std::int64_t arrays, std::int64_t stride, std::int64_t count, float* sum);
};

Logits logits();

}  // namespace kerata::backends::cpu::simd
