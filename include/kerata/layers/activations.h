#pragma once

#include "kerata/layer.h"

namespace kerata {

/// Applies an activation function.
class Activation : public Layer {
 public:
  explicit Activation(const ActivationFunction& activation, const LayerOptions& options = {});
};

struct ReLUOptions {
  std::optional<double> max_value{};
  double negative_slope = 0;
  double threshold = 0;
  Shape input_shape{};
  std::string name{};
};

/// `x`, up to `max_value`, above `threshold`, and `negative_slope * (x - threshold)` below it.
class ReLU : public Layer {
 public:
  ReLU() : ReLU(ReLUOptions{}) {}
  explicit ReLU(const ReLUOptions& options);
};

/// `x` where it is positive, and `negative_slope * x` elsewhere.
class LeakyReLU : public Layer {
 public:
  LeakyReLU() : LeakyReLU(0.3) {}
  explicit LeakyReLU(double negative_slope, const LayerOptions& options = {});
};

/// `x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere.
class ELU : public Layer {
 public:
  ELU() : ELU(1.0) {}
  explicit ELU(double alpha, const LayerOptions& options = {});
};

struct PReLUOptions {
  Initializer alpha_initializer = "zeros";
  Regularizer alpha_regularizer{};
  Constraint alpha_constraint{};
  Axes shared_axes{};  ///< Along these, counted from 1, all elements have the same slope: `{1, 2}` for one a channel.
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// `x` where it is positive, and `alpha * x` elsewhere, with a learned `alpha` for each element of a sample.
class PReLU : public Layer {
 public:
  PReLU() : PReLU(PReLUOptions{}) {}
  explicit PReLU(const PReLUOptions& options);
};

struct SoftmaxOptions {
  Axes axis{-1};
  Shape input_shape{};
  std::string name{};
};

/// Turns scores into probabilities that sum to 1 over `axis`. Masked elements get 0.
class Softmax : public Layer {
 public:
  Softmax() : Softmax(SoftmaxOptions{}) {}
  explicit Softmax(const SoftmaxOptions& options);
};

}  // namespace kerata
