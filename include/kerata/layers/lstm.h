#pragma once

#include "kerata/layer.h"

namespace kerata {

struct LSTMOptions {
  ActivationFunction activation = "tanh";
  ActivationFunction recurrent_activation = "sigmoid";
  bool use_bias = true;
  Initializer kernel_initializer = "glorot_uniform";
  Initializer recurrent_initializer = "orthogonal";
  Initializer bias_initializer = "zeros";
  bool unit_forget_bias = true;  ///< Starts the forget gate's bias at 1.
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
  /// Starts each batch from the last one's state. The `Input` needs a `batch_size`; see `Layer::reset_state`.
  bool stateful = false;
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// A long short-term memory over (batch, steps, features), which skips masked steps.
/// Two more inputs, both "initial_state", replace the first output and cell states of zeros.
class LSTM : public Layer {
 public:
  explicit LSTM(std::int64_t units, const LSTMOptions& options = {});
};

/// One step of that, for `RNN`, which has the options that concern the sequence.
class LSTMCell : public Layer {
 public:
  explicit LSTMCell(std::int64_t units, const LSTMOptions& options = {});
};

}  // namespace kerata
