#pragma once

#include "kerata/layer.h"

namespace kerata {

struct LayerNormalizationOptions {
  Axes axis{-1};  ///< The axes over which each sample's statistics are taken.
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  Initializer beta_initializer = "zeros";
  Initializer gamma_initializer = "ones";
  Regularizer beta_regularizer{};
  Regularizer gamma_regularizer{};
  Constraint beta_constraint{};
  Constraint gamma_constraint{};
  /// Keras's deprecated `gamma * x / sqrt(variance + epsilon)`, which is not what `RMSNormalization` computes.
  bool rms_scaling = false;
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// `gamma * (x - mean) / sqrt(variance + epsilon) + beta`, with the statistics of each sample on its own.
class LayerNormalization : public Layer {
 public:
  LayerNormalization() : LayerNormalization(LayerNormalizationOptions{}) {}
  explicit LayerNormalization(const LayerNormalizationOptions& options);
};

}  // namespace kerata
