#pragma once

#include <cstdint>

namespace kerata::backends::cpu::simd {

// The mean and the variance of each column of a matrix, from one look at each element.
// A tally is kTallyRows rows of words, `stride` apart, with a column for each of the matrix's. It is empty if the first
// row is zero.
struct Moments {
  static constexpr int kTallyRows = 4;

  void (*add)(const float* matrix, std::int64_t height, std::int64_t width, std::int64_t stride, float* tally,
              std::int64_t tally_stride);
  // Of all the rows in `count` tallies that follow each other. With no rows, both are 0.
  void (*finish)(const float* tallies, std::int64_t count, std::int64_t width, std::int64_t tally_stride, float* means,
                 float* variances);
};

Moments moments();

}  // namespace kerata::backends::cpu::simd
