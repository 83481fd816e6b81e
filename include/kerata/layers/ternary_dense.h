#pragma once

#include "kerata/activation.h"
#include "kerata/layer.h"

namespace kerata {

struct TernaryDenseOptions {
  /// Up to which size an element counts as 0. By default half the mean size, which then also scales the product.
  std::optional<double> threshold{};
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = "glorot_uniform";
  Initializer bias_initializer = "zeros";
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// A `Dense` that computes with its kernel rounded to -1, 0 and 1, and trains the unrounded one.
class TernaryDense : public Layer {
 public:
  explicit TernaryDense(std::int64_t units, const TernaryDenseOptions& options = {});
};

}  // namespace kerata
