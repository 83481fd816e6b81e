#pragma once

#include "kerata/layer.h"

namespace kerata {

struct MultiHeadAttentionOptions {
  std::optional<std::int64_t> value_dim{};  ///< By default `key_dim`.
  double dropout = 0;                       ///< Of the attention scores.
  bool use_bias = true;
  Shape output_shape{};   ///< What replaces the query's last axis. By default that axis.
  Axes attention_axes{};  ///< By default all but the first and the last.
  /// A step attends only to those that are fewer than this many steps away.
  std::optional<std::int64_t> sliding_window{};
  Initializer kernel_initializer = "glorot_uniform";
  Initializer bias_initializer = "zeros";
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  bool use_gate = false;  ///< Multiplies each head's result by a sigmoid of a projection of the query.
  std::optional<std::int64_t> seed{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// Scaled dot-product attention. The inputs are the query, the value and, if it is not the value, the key; their masks
/// are honoured. A further input named "attention_mask", (batch, query steps, value steps), says which pairs count.
/// The flags "use_causal_mask" and "return_attention_scores" are `Arguments::values`:
///
///     MultiHeadAttention(4, 16)({x, x}, {.values = Config::Object{{"use_causal_mask", true}}})
class MultiHeadAttention : public Layer {
 public:
  MultiHeadAttention(std::int64_t num_heads, std::int64_t key_dim, const MultiHeadAttentionOptions& options = {});
};

/// The same, where groups of the query's heads share a head of keys and values, so that a `KeyValueCache` is smaller.
class GroupedQueryAttention : public Layer {
 public:
  GroupedQueryAttention(std::int64_t head_dim, std::int64_t num_query_heads, std::int64_t num_key_value_heads,
                        const MultiHeadAttentionOptions& options = {});
};

}  // namespace kerata
