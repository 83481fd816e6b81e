#include "nn/activations/builtin_activations.h"

#include "kerata/ops.h"

namespace kerata {

ActivationTable builtin_activations() {
  using Function = Tensor (*)(const Tensor&);
  const std::initializer_list<std::pair<const char*, Function>> functions = {
      {"linear", [](const Tensor& x) { return x; }},
      {"relu", relu},
      {"relu6", relu6},
      {"leaky_relu", [](const Tensor& x) { return leaky_relu(x); }},
      {"elu", [](const Tensor& x) { return elu(x); }},
      {"celu", [](const Tensor& x) { return celu(x); }},
      {"selu", selu},
      {"gelu", [](const Tensor& x) { return gelu(x, /*approximate=*/false); }},
      {"silu", silu},
      {"hard_silu", hard_silu},
      {"mish", [](const Tensor& x) { return x * tanh(softplus(x)); }},
      {"softplus", softplus},
      {"squareplus", [](const Tensor& x) { return squareplus(x); }},
      {"softsign", softsign},
      {"exponential", exp},
      {"sigmoid", sigmoid},
      {"hard_sigmoid", hard_sigmoid},
      {"log_sigmoid", log_sigmoid},
      {"tanh", tanh},
      {"hard_tanh", hard_tanh},
      {"tanh_shrink", tanh_shrink},
      {"soft_shrink", [](const Tensor& x) { return soft_shrink(x); }},
      {"hard_shrink", [](const Tensor& x) { return hard_shrink(x); }},
      {"sparse_plus", sparse_plus},
      {"sparse_sigmoid", sparse_sigmoid},
      {"sparsemax", [](const Tensor& x) { return sparsemax(x); }},
      {"glu", [](const Tensor& x) { return glu(x); }},
      {"softmax", [](const Tensor& x) { return softmax(x); }},
      {"log_softmax", [](const Tensor& x) { return log_softmax(x); }},
  };
  return {functions.begin(), functions.end()};
}

}  // namespace kerata
