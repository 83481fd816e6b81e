#include "tensor/ops/recurrence.h"

#include "core/format.h"
#include "graph/gradient.h"
#include "kerata/ops.h"
#include "tensor/bodies.h"
#include "tensor/composite.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"

namespace kerata::tensor {

constexpr auto keras_names(RecurrentCell) { return std::array{"simple_rnn", "lstm", "gru", "gru_reset_after"}; }

void list_options(auto& option, RecurrenceOptions& options) {
  option("cell", options.cell);
  option("bias", options.bias);
  option("mask", options.mask);
  option("input_factors", options.input_factors);
  option("state_factors", options.state_factors);
  option("go_backwards", options.go_backwards);
  option("return_sequences", options.return_sequences);
  option("zero_output_for_mask", options.zero_output_for_mask);
}

namespace {

// The operands of a loop. Those from the mask up to the states take no gradient.
enum LoopOperand { kInput, kKernel, kRecurrentKernel, kBias, kMask, kInputFactors, kStateFactors, kStates };

struct DropoutFactors {
  DropoutFactors(const Tensor& stacked, std::int64_t all_columns)
      : factors(unstack(stacked, {}, 1)), columns(factors.empty() ? 0 : all_columns / std::ssize(factors)) {}

  // The columns of `kernel` are those of the gates from `first_gate` on.
  Tensor product(const Tensor& x, const Tensor& kernel, int first_gate = 0) const {
    if (factors.size() <= 1) return matmul(factors.empty() ? x : x * factors[0], kernel);
    Tensors products = split(kernel, kernel.shape()[1] / columns, 1);
    for (std::size_t i = 0; i < products.size(); ++i) products[i] = matmul(x * factors[first_gate + i], products[i]);
    return concatenate(products, -1);
  }

  Tensors factors;
  std::int64_t columns;  // That share a factor.
};

// One step of a loop. What it reads of the weights is made once, outside the loop.
class RecurrentStep {
 public:
  RecurrentStep(const Tensors& operands, const RecurrenceOptions& options)
      : options_(options), dropout_(operands[kStateFactors], operands[kKernel].shape()[1]) {
    const Tensor& kernel = operands[kRecurrentKernel];
    const std::int64_t units = kernel.shape()[0];
    kernel_ = options.cell == RecurrentCell::Gru ? slice(kernel, 1, 0, 2 * units) : kernel;
    if (options.cell == RecurrentCell::Gru) candidate_kernel_ = slice(kernel, 1, 2 * units, 3 * units);
    if (options.cell == RecurrentCell::GruResetAfter) bias_ = squeeze(slice(operands[kBias], 0, 1, 2), 0);
  }

  // The next states. `projected` is the step's input, times the kernel and plus the bias.
  Tensors operator()(const Tensor& projected, const Tensors& states) const {
    const Tensor product = dropout_.product(states[0], kernel_);
    if (options_.cell == RecurrentCell::Simple) return {activation(projected + product)};
    if (options_.cell == RecurrentCell::Lstm) return lstm(split(projected + product, 4, 1), states[1]);
    return {gru(split(projected, 3, 1), product, states[0])};
  }

 private:
  Tensors lstm(const Tensors& gates, const Tensor& memory) const {
    const Tensor cell = gate(gates[1]) * memory + gate(gates[0]) * activation(gates[2]);
    return {gate(gates[3]) * activation(cell), cell};
  }

  Tensor gru(const Tensors& x, const Tensor& product, const Tensor& state) const {
    const bool resets_after = options_.cell == RecurrentCell::GruResetAfter;
    const Tensors h = resets_after ? split(product + bias_, 3, 1) : split(product, 2, 1);
    const Tensor reset = gate(x[1] + h[1]), kept = gate(x[0] + h[0]);
    const Tensor recalled = resets_after ? reset * h[2] : dropout_.product(reset * state, candidate_kernel_, 2);
    return kept * state + (1.0 - kept) * activation(x[2] + recalled);
  }

  Tensor activation(const Tensor& x) const { return options_.activation ? options_.activation(x) : tanh(x); }
  Tensor gate(const Tensor& x) const { return options_.gate ? options_.gate(x) : sigmoid(x); }

  const RecurrenceOptions& options_;
  DropoutFactors dropout_;
  Tensor kernel_, candidate_kernel_, bias_;
};

// The outputs of all steps, each at the place of its input, if they are returned. Then the last states. The inputs'
// product with the kernel is taken for all steps at once, so that only the recurrent product is left in the loop.
Tensors plain_loop(const Tensors& operands, const RecurrenceOptions& options) {
  const bool masked = options.mask.defined();
  const DropoutFactors input_dropout(operands[kInputFactors], operands[kKernel].shape()[1]);
  const auto swap_batch_and_steps = [](const Tensor& sequence) { return transpose(sequence, {1, 0, 2}); };
  const Tensor mask = expand_dims(operands[kMask], -1), &bias = operands[kBias];
  Tensors sequences{input_dropout.product(swap_batch_and_steps(operands[kInput]), operands[kKernel])};
  if (options.bias.defined()) sequences[0] = sequences[0] + (bias.rank() == 2 ? slice(bias, 0, 0, 1) : bias);
  if (masked) sequences.push_back(swap_batch_and_steps(mask));

  const RecurrentStep step(operands, options);
  const auto body = [&](const Tensors& states, const Tensors& now) {
    Tensors next = step(now[0], states);
    for (std::size_t i = 0; masked && i < next.size(); ++i) next[i] = where(now[1], next[i], states[i]);
    return ScanResult{next, options.return_sequences ? Tensors{next[0]} : Tensors{}};
  };
  auto [results, stacked] = scan(body, {operands.begin() + kStates, operands.end()}, sequences, options.go_backwards);
  if (options.return_sequences) {
    const Tensor output = swap_batch_and_steps(stacked[0]);
    results.insert(results.begin(), masked && options.zero_output_for_mask ? where(mask, output, 0.0) : output);
  }
  return results;
}

// The gradient is a composite too, which takes the operands and then the results' gradients. Its plain form runs the
// loop again, and that becomes one with the first where both are inlined.
Tensors named_loop(const Tensors& operands, const RecurrenceOptions& options) {
  graph::CompositeSpec spec{keras_names(options.cell).at(static_cast<std::size_t>(options.cell)),
                            {options.go_backwards, options.return_sequences, options.zero_output_for_mask}};
  if (gates_of(options.cell) == 3) {
    spec.name = "gru";
    spec.options.push_back(options.cell == RecurrentCell::GruResetAfter);
  }
  const auto plain = [&](const Tensors& in) { return plain_loop(in, options); };
  const auto plain_gradient = [&](const Tensors& in) {
    Tensors own(in.begin(), in.begin() + std::ssize(operands));
    const graph::Values results = nodes_of(plain(own));
    const graph::Values given = nodes_of({in.begin() + std::ssize(operands), in.end()});
    own.erase(own.begin() + kMask, own.begin() + kStates);
    return tensors_of(graph::backpropagate(results, given, nodes_of(own)));
  };
  const auto gradient = [&](Tensors in, const Tensors& /*results*/, const Tensors& given) {
    in.insert(in.end(), given.begin(), given.end());
    Tensors found = composite({spec.name + "_gradient", spec.options}, in, plain_gradient);
    found.insert(found.begin() + kMask, kStates - kMask, Tensor());
    return found;
  };
  return composite(spec, operands, plain, gradient);
}

Tensors loop_operands(const Tensor& x, const Tensor& kernel, const Tensor& recurrent_kernel, const Tensors& states,
                      const RecurrenceOptions& options) {
  if (x.rank() != 3 || recurrent_kernel.rank() != 2) {
    reject("expected sequences (batch, steps, features) and a recurrent kernel with 2 axes, found {} and {}", x.shape(),
           recurrent_kernel.shape());
  }
  const std::int64_t batch = x.shape()[0], features = x.shape()[2], units = recurrent_kernel.shape()[0];
  const std::int64_t gates = gates_of(options.cell);
  const auto checked = [](const Tensor& given, std::string_view name, const Shape& shape,
                          DType dtype = DType::Float32) {
    if (given.shape() != shape) reject("expected {} of shape {}, found {}", name, shape, given.shape());
    return cast(given, dtype);
  };
  const auto stacked = [&](Tensors factors, std::int64_t rows) {
    if (factors.empty()) return zeros({batch, 0, rows});
    if (factors.size() != 1 && std::ssize(factors) != gates) {
      reject("expected dropout's factors once or for each of {} gates, found {}", gates, factors.size());
    }
    for (Tensor& factor : factors) factor = checked(factor, "dropout's factors", {batch, rows});
    return stack(factors, 1);
  };
  if (std::ssize(states) != states_of(options.cell)) {
    reject("expected {} tensors as initial_state, found {}", states_of(options.cell), states.size());
  }
  const Shape bias = bias_shape_of(options.cell, units), steps = x.shape().slice(0, 2);
  Tensors operands{
      cast(x, DType::Float32),
      checked(kernel, "a kernel", {features, gates * units}),
      checked(recurrent_kernel, "a recurrent kernel", {units, gates * units}),
      options.bias.defined() ? checked(options.bias, "a bias", bias) : zeros(bias),
      options.mask.defined() ? checked(options.mask, "a mask", steps, DType::Bool) : ones(steps, DType::Bool),
      stacked(options.input_factors, features),
      stacked(options.state_factors, units)};
  operands.reserve(operands.size() + states.size());
  for (const Tensor& state : states) operands.push_back(checked(state, "an initial_state", {batch, units}));
  return operands;
}

}  // namespace

std::int64_t gates_of(RecurrentCell cell) {
  return cell == RecurrentCell::Simple ? 1 : cell == RecurrentCell::Lstm ? 4 : 3;
}

int states_of(RecurrentCell cell) { return cell == RecurrentCell::Lstm ? 2 : 1; }

Shape bias_shape_of(RecurrentCell cell, std::int64_t units) {
  const std::int64_t columns = gates_of(cell) * units;
  return cell == RecurrentCell::GruResetAfter ? Shape{2, columns} : Shape{columns};
}

Tensors recurrence(const Tensor& x, const Tensor& kernel, const Tensor& recurrent_kernel, const Tensors& states,
                   const RecurrenceOptions& options) {
  KERATA_OPERATION("kerata", recurrence, x, kernel, recurrent_kernel, states, options);
  const Tensors operands = loop_operands(x, kernel, recurrent_kernel, states, options);
  const Tensors found =
      options.activation || options.gate ? plain_loop(operands, options) : named_loop(operands, options);

  Tensors results{found[0]};
  if (options.return_sequences) {
    if (options.go_backwards) results[0] = flip(found[0], 1);
  } else if (options.mask.defined() && options.zero_output_for_mask) {
    const std::int64_t last = options.go_backwards ? 0 : x.shape()[1] - 1;
    results[0] = where(slice(operands[kMask], 1, last, last + 1), found[0], 0.0);
  }
  results.insert(results.end(), found.end() - std::ssize(states), found.end());
  for (Tensor& result : results) result = cast(result, float_dtype(result_type({x, kernel})));
  return results;
}

}  // namespace kerata::tensor
