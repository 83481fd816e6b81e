#pragma once

#include <functional>

#include "kerata/ops.h"
#include "tensor/ops/attention.h"

namespace kerata {

struct AttendOptions {
  // The axes along which positions attend to each other, ascending. The others, but for the last, are independent.
  Axes axes;
  // Bool, each broadcast to the scores: false where a pair does not count.
  Tensors masks{};
  bool is_causal = false;
  tensor::Unattended unattended = tensor::Unattended::MeanOfValues;
  bool gives_scores = false;
  // The share of the scores that is dropped before they weigh the values, and uniform noise to choose them by.
  double dropout = 0;
  std::function<Tensor(const Shape&)> noise{};
};

struct AttentionResult {
  Tensor output;    // Shaped like the query, with the value's depth.
  Tensor scores{};  // If asked for: the independent axes, the heads, the query's `axes` and the key's.
};

// Scaled dot-product attention along any axes. Each operand is (batch, ..., heads, depth).
AttentionResult attend(const Tensor& query, const Tensor& key, const Tensor& value, const AttendOptions& options);

}  // namespace kerata
