#pragma once

#include "kerata/layer.h"

namespace kerata {

struct DenseOptions {
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = "glorot_uniform";
  Initializer bias_initializer = "zeros";
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  std::optional<std::int64_t> lora_rank{};  ///< See `Layer::enable_lora`.
  std::optional<double> lora_alpha{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// `activation(matmul(x, kernel) + bias)`, over the last axis.
class Dense : public Layer {
 public:
  explicit Dense(std::int64_t units, const DenseOptions& options = {});
};

}  // namespace kerata
