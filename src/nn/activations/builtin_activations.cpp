#include "nn/activations/builtin_activations.h"

#include <numbers>

#include "kerata/ops.h"

namespace kerata {
namespace activations {
namespace {

// As in Keras, the gradient is 0 at both corners.
Tensor relu6(const Tensor& x) { return where(x >= 6, 6.0, relu(x)); }

Tensor hard_sigmoid(const Tensor& x) { return relu6(x + 3) / 6; }

Tensor elu(const Tensor& x, double alpha) {
  const Tensor positive = x > 0;
  // The branch not taken must stay finite, or its gradient would be 0 times infinity.
  return where(positive, x, alpha * expm1(where(positive, 0.0, x)));
}

Tensor selu(const Tensor& x) {
  constexpr double kAlpha = 1.6732632423543772, kScale = 1.0507009873554805;
  return kScale * elu(x, kAlpha);
}

Tensor gelu(const Tensor& x) { return 0.5 * x * (1 + erf(x * (1 / std::numbers::sqrt2))); }

}  // namespace
}  // namespace activations

ActivationTable builtin_activations() {
  using Function = Tensor (*)(const Tensor&);
  const std::initializer_list<std::pair<const char*, Function>> functions = {
      {"linear", [](const Tensor& x) { return x; }},
      {"relu", relu},
      {"relu6", activations::relu6},
      {"leaky_relu", [](const Tensor& x) { return where(x >= 0, x, 0.2 * x); }},
      {"elu", [](const Tensor& x) { return activations::elu(x, 1); }},
      {"celu", [](const Tensor& x) { return activations::elu(x, 1); }},
      {"selu", activations::selu},
      {"gelu", activations::gelu},
      {"silu", [](const Tensor& x) { return x * sigmoid(x); }},
      {"hard_silu", [](const Tensor& x) { return x * activations::hard_sigmoid(x); }},
      {"mish", [](const Tensor& x) { return x * tanh(softplus(x)); }},
      {"softplus", softplus},
      {"squareplus", [](const Tensor& x) { return (x + sqrt(square(x) + 4)) / 2; }},
      {"softsign", [](const Tensor& x) { return x / (abs(x) + 1); }},
      {"exponential", exp},
      {"sigmoid", sigmoid},
      {"hard_sigmoid", activations::hard_sigmoid},
      {"log_sigmoid", [](const Tensor& x) { return -softplus(-x); }},
      {"tanh", tanh},
      {"hard_tanh", [](const Tensor& x) { return where(x > 1, 1.0, where(x < -1, -1.0, x)); }},
      {"tanh_shrink", [](const Tensor& x) { return x - tanh(x); }},
      {"softmax", [](const Tensor& x) { return softmax(x); }},
      {"log_softmax", [](const Tensor& x) { return log_softmax(x); }},
  };
  return {functions.begin(), functions.end()};
}

}  // namespace kerata
