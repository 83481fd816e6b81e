#pragma once

#include "kerata/layer.h"

namespace kerata {

/// Bounds on the corrections of batch renormalization: on its factor `r`, and on the size of its shift `d`.
struct RenormClipping {
  std::optional<double> rmin{};
  std::optional<double> rmax{};
  std::optional<double> dmax{};
};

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
  /// Batch renormalization: training corrects the batch's statistics towards moving averages of them.
  bool renorm = false;
  RenormClipping renorm_clipping{};
  double renorm_momentum = 0.99;  ///< Of those averages.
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
