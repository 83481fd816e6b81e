#pragma once

#include "kerata/layer.h"

namespace kerata {

struct GRUOptions {
  ActivationFunction activation = "tanh";
  ActivationFunction recurrent_activation = "sigmoid";
  bool use_bias = true;
  Initializer kernel_initializer = "glorot_uniform";
  Initializer recurrent_initializer = "orthogonal";
  Initializer bias_initializer = "zeros";
  Regularizer kernel_regularizer{};
  Regularizer recurrent_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint recurrent_constraint{};
  Constraint bias_constraint{};
  double dropout = 0;            ///< Of the inputs, with one mask for all steps.
  double recurrent_dropout = 0;  ///< Of the state, with one mask for all steps.
  std::optional<std::int64_t> seed{};
  bool return_sequences = false;  ///< Gives the output of every step, and not only the last.
  bool return_state = false;      ///< Gives the last state too, after the output; see `Layer::connect`.
  bool go_backwards = false;      ///< Reads the steps from last to first, and gives the outputs in that order.
  bool reset_after = true;  ///< Applies the reset gate after the recurrent product, which then has a bias of its own.
  /// Starts each batch from the last one's state. The `Input` needs a `batch_size`; see `Layer::reset_state`.
  bool stateful = false;
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// A gated recurrent unit over (batch, steps, features), which skips masked steps.
/// A second input, "initial_state", replaces the first state of zeros.
class GRU : public Layer {
 public:
  explicit GRU(std::int64_t units, const GRUOptions& options = {});
};

/// One step of that, for `RNN`, which has the options that concern the sequence.
class GRUCell : public Layer {
 public:
  explicit GRUCell(std::int64_t units, const GRUOptions& options = {});
};

}  // namespace kerata
