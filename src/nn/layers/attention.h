#pragma once

#include <functional>

#include "kerata/ops.h"

namespace kerata {

struct AttentionOptions {
  // The axes along which positions attend to each other, ascending. The others, but for the last, are independent.
  Axes axes;
  // Bool, broadcast to the scores: false where a pair does not count. May be undefined.
  Tensor mask{};
  // Whether a query with no pair left gives zeros, and not the mean of the values.
  bool zero_when_all_masked = false;
  // Applied to the scores before they weigh the values.
  std::function<Tensor(const Tensor&)> dropout{};
};

struct AttentionResult {
  Tensor output;  // Shaped like the query, with the value's depth.
  Tensor scores;  // The independent axes, the heads, the query's `axes` and the key's.
};

// Scaled dot-product attention. Each operand is (batch, ..., heads, depth).
AttentionResult attend(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionOptions& options);

}  // namespace kerata
