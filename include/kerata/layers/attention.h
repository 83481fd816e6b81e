#pragma once

#include "kerata/layer.h"

namespace kerata {

struct AttentionOptions {
  bool use_scale = false;          ///< Learns one factor.
  std::string score_mode = "dot";  ///< Or "concat": the sum of `tanh(query + key)`.
  double dropout = 0;
  std::optional<std::int64_t> seed{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// Luong's attention, on a query, a value and perhaps a key, each (batch, steps, features). It heeds the masks of the
/// first two, and takes the values "use_causal_mask" and "return_attention_scores".
class Attention : public Layer {
 public:
  explicit Attention(const AttentionOptions& options = {});
};

struct AdditiveAttentionOptions {
  bool use_scale = true;  ///< Learns a factor for each feature.
  double dropout = 0;
  std::optional<std::int64_t> seed{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// Bahdanau's attention: the same, with the sum of `scale * tanh(query + key)` as the score.
class AdditiveAttention : public Layer {
 public:
  explicit AdditiveAttention(const AdditiveAttentionOptions& options = {});
};

}  // namespace kerata
