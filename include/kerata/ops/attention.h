#pragma once

#include <optional>

#include "kerata/tensor.h"

namespace kerata {

/// `bias` and `mask` are broadcast to the scores, which are (batch, heads, the query's steps, the key's steps).
struct DotProductAttentionOptions {
  Tensor bias{};                  ///< Added to the scores.
  Tensor mask{};                  ///< False where a pair of steps does not count.
  std::optional<double> scale{};  ///< Of the scores. By default, 1 over the root of the query's depth.
  bool is_causal = false;         ///< Whether a step attends to no later one.
  /// Turns each score into `cap * tanh(score / cap)`, before the bias is added.
  std::optional<double> attn_logits_soft_cap{};
};

/// Each operand is (batch, steps, heads, depth). The key and the value may have fewer heads than the query: each of
/// theirs then serves a run of the query's. A step whose pairs are all masked gets the mean of the values.
Tensor dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                             const DotProductAttentionOptions& options = {});

}  // namespace kerata
