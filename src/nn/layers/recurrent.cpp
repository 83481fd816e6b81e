#include "nn/layers/recurrent.h"

#include <algorithm>

#include "graph/gradient.h"
#include "nn/layers/computations.h"
#include "nn/layers/shared_fields.h"
#include "tensor/bodies.h"
#include "tensor/composite.h"

namespace kerata {
namespace {

// The operands of a loop. Those from the mask up to the states take no gradient.
enum LoopOperand { kInput, kKernel, kRecurrentKernel, kBias, kMask, kInputFactors, kStateFactors, kStates };

// The gradient is a composite too, which takes the operands and then the results' gradients. Its plain form runs the
// loop again, and that becomes one with the first where both are inlined.
Tensors with_named_gradient(const graph::CompositeSpec& spec, const Tensors& operands, const tensor::PlainForm& plain) {
  const auto plain_gradient = [&](const Tensors& in) {
    Tensors own(in.begin(), in.begin() + std::ssize(operands));
    const graph::Values results = tensor::nodes_of(plain(own));
    const graph::Values given = tensor::nodes_of({in.begin() + std::ssize(operands), in.end()});
    own.erase(own.begin() + kMask, own.begin() + kStates);
    return tensor::tensors_of(graph::backpropagate(results, given, tensor::nodes_of(own)));
  };
  const auto gradient = [&](Tensors in, const Tensors& /*results*/, const Tensors& given) {
    in.insert(in.end(), given.begin(), given.end());
    Tensors found = tensor::composite({spec.name + "_gradient", spec.options}, in, plain_gradient);
    found.insert(found.begin() + kMask, kStates - kMask, Tensor());
    return found;
  };
  return tensor::composite(spec, operands, plain, gradient);
}

}  // namespace

void RecurrentLayer::describe_options(Fields& fields) {
  fields("units", units_);
  fields("activation", activation_);
  fields("use_bias", use_bias_);
  describe_weight(fields, "kernel", kernel_options_);
  describe_weight(fields, "recurrent", recurrent_options_);
  describe_weight(fields, "bias", bias_options_);
  fields("dropout", dropout_);
  fields("recurrent_dropout", recurrent_dropout_);
  fields("seed", seed_);
  fields("return_sequences", return_sequences_);
  fields("return_state", return_state_);
  fields("go_backwards", go_backwards_);
  fields("zero_output_for_mask", zero_output_for_mask_);
  fields.fixed("stateful", false);
  fields.fixed("time_major", false);
  for (const char* key : {"unroll", "implementation", "use_cudnn"}) fields.ignored(key);
}

void RecurrentLayer::check() const {
  expect_size("units", units_);
  expect_fraction("dropout", dropout_);
  expect_fraction("recurrent_dropout", recurrent_dropout_);
}

void RecurrentLayer::build(const Shapes& inputs, const Arguments& /*arguments*/) {
  if (inputs.empty()) reject("expected a sequence, found no input");
  expect_rank(inputs[0], 3);
  const std::int64_t columns = cell_.gates * units_;
  kernel_ = add_weight("cell/kernel", {known_last_axis(inputs[0]), columns}, kernel_options_);
  recurrent_kernel_ = add_weight("cell/recurrent_kernel", {units_, columns}, recurrent_options_);
  if (use_bias_) bias_ = add_bias(bias_shape(columns), bias_options_);
}

Weight RecurrentLayer::add_bias(const Shape& shape, const WeightOptions& options) {
  return add_weight("cell/bias", shape, options);
}

Tensors RecurrentLayer::call(const Tensors& inputs, Call& call) const {
  const Tensor& x = inputs.at(0);
  expect_rank(x.shape(), 3);
  expect_last_axis(x.shape(), kernel_.shape()[0]);
  const std::int64_t batch = x.shape()[0], steps = x.shape()[1];
  const bool masked = x.mask().defined();
  Tensors operands{x,
                   kernel_,
                   recurrent_kernel_,
                   use_bias_ ? bias_.value() : zeros(bias_shape(kernel_.shape()[1])),
                   masked ? squeeze(aligned_mask(x), -1) : ones({batch, steps}, DType::Bool),
                   draw_dropout(kernel_, dropout_, batch, call),
                   draw_dropout(recurrent_kernel_, recurrent_dropout_, batch, call)};
  for (const Tensor& state : initial_states(inputs)) operands.push_back(state);
  const auto plain = [&](const Tensors& in) { return loop(in, masked); };

  std::optional<graph::CompositeSpec> spec = named_loop();
  if (spec) spec->options.insert(spec->options.begin(), {go_backwards_, return_sequences_, zero_output_for_mask_});
  const auto is_float32 = [](const Tensor& operand) { return operand.dtype() == DType::Float32; };
  const bool all_but_mask_are_float32 = std::ranges::count_if(operands, is_float32) + 1 == std::ssize(operands);
  const Tensors results =
      spec && all_but_mask_are_float32 ? with_named_gradient(*spec, operands, plain) : plain(operands);

  Tensor output = results[0];
  if (return_sequences_) {
    output = (go_backwards_ ? flip(output, 1) : output).with_mask(x.mask());
  } else if (masked && zero_output_for_mask_) {
    const std::int64_t last = go_backwards_ ? 0 : steps - 1;
    output = where(slice(x.mask(), 1, last, last + 1), output, 0.0);
  }
  Tensors outputs{output};
  if (return_state_) outputs.insert(outputs.end(), results.end() - cell_.states, results.end());
  return outputs;
}

Tensors RecurrentLayer::loop(const Tensors& operands, bool masked) const {
  const DropoutFactors input_dropout(operands[kInputFactors], kernel_.shape()[1]);
  const DropoutFactors state_dropout(operands[kStateFactors], kernel_.shape()[1]);
  const auto swap_batch_and_steps = [](const Tensor& sequence) { return transpose(sequence, {1, 0, 2}); };
  const Tensor mask = expand_dims(operands[kMask], -1);
  Tensors sequences{input_dropout.product(swap_batch_and_steps(operands[kInput]), operands[kKernel])};
  if (use_bias_) sequences[0] = sequences[0] + input_bias(operands[kBias]);
  if (masked) sequences.push_back(swap_batch_and_steps(mask));

  const Tensors weights = step_weights(operands[kRecurrentKernel], operands[kBias]);
  const auto body = [&](const Tensors& states, const Tensors& now) {
    Tensors next = step(now[0], states, weights, state_dropout);
    for (std::size_t i = 0; masked && i < next.size(); ++i) next[i] = where(now[1], next[i], states[i]);
    return ScanResult{next, return_sequences_ ? Tensors{next[0]} : Tensors{}};
  };
  auto [results, stacked] = scan(body, {operands.begin() + kStates, operands.end()}, sequences, go_backwards_);
  if (return_sequences_) {
    const Tensor output = swap_batch_and_steps(stacked[0]);
    results.insert(results.begin(), masked && zero_output_for_mask_ ? where(mask, output, 0.0) : output);
  }
  return results;
}

Tensors RecurrentLayer::initial_states(const Tensors& inputs) const {
  const Shape shape{inputs[0].shape()[0], units_};
  Tensors states(inputs.begin() + 1, inputs.end());
  if (states.empty()) states.assign(cell_.states, zeros(shape));
  if (std::ssize(states) != cell_.states) {
    reject("expected {} tensors as initial_state, found {}", cell_.states, states.size());
  }
  for (const Tensor& state : states) {
    if (state.shape() != shape) reject("expected an initial_state of shape {}, found {}", shape, state.shape());
  }
  return states;
}

Tensor RecurrentLayer::draw_dropout(const Weight& kernel, double rate, std::int64_t batch, Call& call) const {
  if (!call.training() || rate == 0) return zeros({batch, 0, kernel.shape()[0]});
  // As in Keras, the gates share a mask unless there is recurrent dropout.
  Tensors factors(recurrent_dropout_ > 0 ? cell_.gates : 1);
  for (Tensor& factor : factors)
    factor = drop(ones({}), call.uniform({batch, kernel.shape()[0]}, {.seed = seed_}), rate);
  return stack(factors, 1);
}

RecurrentLayer::DropoutFactors::DropoutFactors(const Tensor& stacked, std::int64_t all_columns)
    : factors(unstack(stacked, {}, 1)), columns(factors.empty() ? 0 : all_columns / std::ssize(factors)) {}

Tensor RecurrentLayer::DropoutFactors::product(const Tensor& x, const Tensor& kernel, int first_gate) const {
  if (factors.empty()) return matmul(x, kernel);
  Tensors products = split(kernel, kernel.shape()[1] / columns, 1);
  for (std::size_t i = 0; i < products.size(); ++i) products[i] = matmul(x * factors[first_gate + i], products[i]);
  return concatenate(products, -1);
}

}  // namespace kerata
