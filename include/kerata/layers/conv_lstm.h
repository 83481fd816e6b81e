#pragma once

#include "kerata/activation.h"
#include "kerata/layer.h"
#include "kerata/layers/size3d.h"

namespace kerata {

template <class Size>
struct ConvLSTMOptions {
  Size strides = 1;
  std::string padding = "valid";              ///< Or "same".
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Size dilation_rate = 1;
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
using ConvLSTM1DOptions = ConvLSTMOptions<std::int64_t>;
using ConvLSTM2DOptions = ConvLSTMOptions<Size2D>;
using ConvLSTM3DOptions = ConvLSTMOptions<Size3D>;

/// An `LSTM` whose products are convolutions, over (batch, steps, length, channels).
class ConvLSTM1D : public Layer {
 public:
  ConvLSTM1D(std::int64_t filters, std::int64_t kernel_size, const ConvLSTM1DOptions& options = {});
};

/// An `LSTM` whose products are convolutions, over (batch, steps, height, width, channels).
class ConvLSTM2D : public Layer {
 public:
  ConvLSTM2D(std::int64_t filters, Size2D kernel_size, const ConvLSTM2DOptions& options = {});
};

/// An `LSTM` whose products are convolutions, over (batch, steps, depth, height, width, channels).
class ConvLSTM3D : public Layer {
 public:
  ConvLSTM3D(std::int64_t filters, Size3D kernel_size, const ConvLSTM3DOptions& options = {});
};

}  // namespace kerata
