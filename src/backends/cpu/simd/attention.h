#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/simd/span.h"

// What attention does between its products.
namespace kerata::backends::cpu::simd {

// In floats: the widest vector. Rows of scores, and the spans in them, start at multiples of this.
inline constexpr std::int64_t kScoreAlignment = 16;

// One query in a tile of keys. Each array starts at the tile's first key, and is null if it would change nothing.
struct ScoreRow {
  Span keys;  // The others have no weight.
  const std::uint8_t *visible = nullptr, *kept = nullptr;
  const float* bias = nullptr;
  float* bias_gradient = nullptr;
};

// Of one query's scores: the largest, which is -inf until there is one, and the sum of their powers.
struct Softmax {
  float peak = 0, total = 0;
};

struct ScoreBlock {
  std::span<const ScoreRow> rows;
  Span keys;  // Holds those of each row. What a row lacks of it is set to zero.
  float* scores = nullptr;
  std::int64_t stride = 0;
  bool is_capped = false, gives_zeros = false;
  float cap = 0, kept_factor = 1;
};

struct AttentionRows {
  // Turns the scores into weights, not yet divided by their totals. A row of `sums` is scaled as its peak rises.
  void (*weigh)(const ScoreBlock& block, Softmax* softmax, float* sums, std::int64_t sums_stride);
  // Turns the scores into weights, and the gradients of those, laid out alike, into the scores'. `means` has each row's
  // weighted mean of its gradients. `spare` is room for one row.
  void (*differentiate)(const ScoreBlock& block, const Softmax* softmax, const float* means, float* gradients,
                        float* spare);

  // `to` is apart from `from`. Returns whether all that it stores is finite.
  bool (*scale)(const float* from, std::int64_t count, float factor, float* to);
  void (*scale_and_add)(const float* from, std::int64_t count, float factor, const float* added, float* to);
  float (*dot)(const float* a, const float* b, std::int64_t count);
  // Clears each flag whose element of `mask` is zero.
  void (*intersect)(const std::uint8_t* mask, std::int64_t count, std::uint8_t* flags);
};

AttentionRows attention_rows();

}  // namespace kerata::backends::cpu::simd
