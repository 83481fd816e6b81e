#pragma once

#include "kerata/layer.h"

namespace kerata {

/// One step of a recurrent layer. To write one, derive from this, and give `make_layer`'s result to `RNN`. Its `build`
/// gets the shape of one step's input. Its `call` gets that input and then the states, and gives the output and then
/// the new states.
class RNNCell : public LayerImpl {
 public:
  /// Without the batch's axis. They start as zeros.
  virtual Shapes state_shapes() const = 0;
};

struct RNNOptions {
  bool return_sequences = false;  ///< Gives the output of every step, and not only the last.
  bool return_state = false;      ///< Gives the last state too, after the output; see `Layer::connect`.
  bool go_backwards = false;      ///< Reads the steps from last to first, and gives the outputs in that order.
  /// Starts each batch from the last one's state. The `Input` needs a `batch_size`; see `Layer::reset_state`.
  bool stateful = false;
  Shape input_shape{};
  std::string name{};
  bool trainable = true;
};

/// Runs a cell over (batch, steps, ...), and skips masked steps. Further inputs, all "initial_state", replace the first
/// states.
class RNN : public Layer {
 public:
  explicit RNN(const Layer& cell, const RNNOptions& options = {});
};

/// A cell in which each of these feeds the next. Its states are theirs, in order.
class StackedRNNCells : public Layer {
 public:
  explicit StackedRNNCells(std::vector<Layer> cells, const LayerOptions& options = {});
};

}  // namespace kerata
