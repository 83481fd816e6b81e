#pragma once

#include "kerata/activation.h"
#include "kerata/layer.h"

namespace kerata {

struct EinsumDenseOptions {
  ActivationFunction activation{};
  std::optional<std::string>
      bias_axes{};  ///< The letters of the output that the bias runs over. By default it has none.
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

/// `einsum(equation, {x, kernel})`, as in "abc,cde->abde" or "...c,cd->...d". `output_shape` leaves out the batch and
/// what the dots stand for, and may hold `kAnySize`.
class EinsumDense : public Layer {
 public:
  EinsumDense(std::string equation, const Shape& output_shape, const EinsumDenseOptions& options = {});
};

}  // namespace kerata
