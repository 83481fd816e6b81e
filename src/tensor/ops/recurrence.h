#pragma once

#include <functional>

#include "kerata/tensor.h"

// The loop of SimpleRNN, LSTM and GRU.
namespace kerata::tensor {

// An LSTM's gates are, in order: input, forget, candidate, output. A GRU's are: update, reset, candidate.
enum class RecurrentCell { Simple, Lstm, Gru, GruResetAfter };

// The kernels hold a section of columns for each.
std::int64_t gates_of(RecurrentCell cell);
// The first is also the output.
int states_of(RecurrentCell cell);
Shape bias_shape_of(RecurrentCell cell, std::int64_t units);

struct RecurrenceOptions {
  RecurrentCell cell = RecurrentCell::Simple;
  Tensor bias{};
  Tensor mask{};  // (batch, steps).
  // What dropout multiplies the left side of a kernel's product by: nothing, one factor, or one for each gate.
  Tensors input_factors{}, state_factors{};
  bool go_backwards = false;
  bool return_sequences = false;
  // Whether a masked step gives zeros, and not the output of the step before it.
  bool zero_output_for_mask = false;
  // In place of tanh and of sigmoid. With either, the loop is a scan and no composite.
  std::function<Tensor(const Tensor&)> activation{}, gate{};
};

// The output, then the last states. `x` is (batch, steps, features), and a sequence is in the order of its computing.
Tensors recurrence(const Tensor& x, const Tensor& kernel, const Tensor& recurrent_kernel, const Tensors& states,
                   const RecurrenceOptions& options);

}  // namespace kerata::tensor
