#pragma once

#include "kerata/layer.h"

namespace kerata {

struct EmbeddingOptions {
  Initializer embeddings_initializer = "uniform";
  Regularizer embeddings_regularizer{};
  Regularizer activity_regularizer{};
  Constraint embeddings_constraint{};
  bool mask_zero = false;  ///< Whether index 0 is padding, which later layers then skip.
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// Turns each index from 0 to `input_dim - 1` into a learned vector of size `output_dim`.
class Embedding : public Layer {
 public:
  Embedding(std::int64_t input_dim, std::int64_t output_dim, const EmbeddingOptions& options = {});
};

}  // namespace kerata
