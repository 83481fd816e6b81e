#pragma once

#include "kerata/layer.h"

namespace kerata {

struct BatchNormalizationOptions {
  int axis = -1;  ///< The features' axis. Statistics are taken over all the others.
  double momentum = 0.99;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  Initializer beta_initializer = "zeros";
  Initializer gamma_initializer = "ones";
  Initializer moving_mean_initializer = "zeros";
  Initializer moving_variance_initializer = "ones";
  Regularizer beta_regularizer{};
  Regularizer gamma_regularizer{};
  Constraint beta_constraint{};
  Constraint gamma_constraint{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// `gamma * (x - mean) / sqrt(variance + epsilon) + beta`. Training uses the statistics of the whole batch, over all
/// replicas and without masked steps, and keeps moving averages of them. Inference and a frozen layer use those.
class BatchNormalization : public Layer {
 public:
  BatchNormalization() : BatchNormalization(BatchNormalizationOptions{}) {}
  explicit BatchNormalization(const BatchNormalizationOptions& options);
};

}  // namespace kerata
