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
