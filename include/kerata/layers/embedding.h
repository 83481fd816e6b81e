#pragma once

#include "kerata/layer.h"

namespace kerata {

struct EmbeddingOptions {
  Initializer embeddings_initializer = "uniform";
  Regularizer embeddings_regularizer{};
  Regularizer activity_regularizer{};
  Constraint embeddings_constraint{};
  bool mask_zero = false;                   ///< Whether index 0 is padding, which later layers then skip.
  std::optional<std::int64_t> lora_rank{};  ///< See `Layer::enable_lora`.
  std::optional<double> lora_alpha{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// Turns each index from 0 to `input_dim - 1` into a learned vector of size `output_dim`.
class Embedding : public Layer {
 public:
  Embedding(std::int64_t input_dim, std::int64_t output_dim, const EmbeddingOptions& options = {});
};

struct ReversibleEmbeddingOptions {
  bool tie_weights = true;  ///< Whether both directions use one table.
  Initializer embeddings_initializer = "random_uniform";
  Regularizer embeddings_regularizer{};
  Constraint embeddings_constraint{};
  bool mask_zero = false;
  std::optional<double> logit_soft_cap{};  ///< Keeps the logits within this, by a `tanh`.
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// An `Embedding` that, called with the value "reverse", turns vectors into a logit for each index.
class ReversibleEmbedding : public Layer {
 public:
  ReversibleEmbedding(std::int64_t input_dim, std::int64_t output_dim, const ReversibleEmbeddingOptions& options = {});
};

}  // namespace kerata
