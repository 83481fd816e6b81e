#include "nn/layers/recurrent.h"

#include "nn/layers/computations.h"
#include "nn/layers/shared_fields.h"
#include "tensor/composite.h"

namespace kerata {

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
  if (use_bias_) bias_ = add_bias({columns}, bias_options_);
}

Weight RecurrentLayer::add_bias(const Shape& shape, const WeightOptions& options) {
  return add_weight("cell/bias", shape, options);
}

Tensors RecurrentLayer::call(const Tensors& inputs, Call& call) const {
  const Tensor& x = inputs.at(0);
  expect_rank(x.shape(), 3);
  expect_last_axis(x.shape(), kernel_.shape()[0]);
  const std::int64_t batch = x.shape()[0];
  const auto swap_batch_and_steps = [](const Tensor& sequence) { return transpose(sequence, {1, 0, 2}); };

  const Tensor product = draw_dropout(kernel_, dropout_, batch, call).product(swap_batch_and_steps(x), kernel_);
  Tensors sequences{use_bias_ ? product + input_bias() : product};
  const bool masked = x.mask().defined();
  if (masked) sequences.push_back(swap_batch_and_steps(aligned_mask(x)));

  const DropoutFactors dropout = draw_dropout(recurrent_kernel_, recurrent_dropout_, batch, call);
  const std::optional<graph::CompositeSpec> name = dropout.factors.empty() ? named_step() : std::nullopt;
  const Tensors weights = step_weights();
  const auto plain = [&](const Tensors& in) { return step(in, dropout); };
  const auto body = [&](const Tensors& states, const Tensors& now) {
    Tensors in{now[0]};
    in.insert(in.end(), states.begin(), states.end());
    in.insert(in.end(), weights.begin(), weights.end());
    Tensors next = name ? tensor::composite(*name, in, plain) : plain(in);
    for (std::size_t i = 0; masked && i < next.size(); ++i) next[i] = where(now[1], next[i], states[i]);
    return ScanResult{next, return_sequences_ ? Tensors{next[0]} : Tensors{}};
  };
  const auto [states, stacked] = scan(body, initial_states(inputs), sequences, go_backwards_);

  Tensor output = return_sequences_ ? swap_batch_and_steps(stacked[0]) : states[0];
  if (masked && zero_output_for_mask_) {
    const std::int64_t last = go_backwards_ ? 0 : x.shape()[1] - 1;
    output = where(return_sequences_ ? aligned_mask(x) : slice(x.mask(), 1, last, last + 1), output, 0.0);
  }
  if (return_sequences_) output = (go_backwards_ ? flip(output, 1) : output).with_mask(x.mask());

  Tensors outputs{output};
  if (return_state_) outputs.insert(outputs.end(), states.begin(), states.end());
  return outputs;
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

RecurrentLayer::DropoutFactors RecurrentLayer::draw_dropout(const Weight& kernel, double rate, std::int64_t batch,
                                                            Call& call) const {
  if (!call.training() || rate == 0) return {};
  // As in Keras, the gates share a mask unless there is recurrent dropout.
  Tensors factors(recurrent_dropout_ > 0 ? cell_.gates : 1);
  for (Tensor& factor : factors)
    factor = drop(ones({}), call.uniform({batch, kernel.shape()[0]}, {.seed = seed_}), rate);
  return {factors, kernel.shape()[1] / std::ssize(factors)};
}

Tensor RecurrentLayer::DropoutFactors::product(const Tensor& x, const Tensor& kernel, int first_gate) const {
  if (factors.empty()) return matmul(x, kernel);
  Tensors products = split(kernel, kernel.shape()[1] / columns, 1);
  for (std::size_t i = 0; i < products.size(); ++i) products[i] = matmul(x * factors[first_gate + i], products[i]);
  return concatenate(products, -1);
}

}  // namespace kerata
