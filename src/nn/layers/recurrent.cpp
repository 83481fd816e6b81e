#include "nn/layers/recurrent.h"

#include "nn/layers/computations.h"
#include "nn/layers/shared_fields.h"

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
  const std::int64_t columns = tensor::gates_of(cell()) * units_;
  kernel_ = add_weight("cell/kernel", {known_last_axis(inputs[0]), columns}, kernel_options_);
  recurrent_kernel_ = add_weight("cell/recurrent_kernel", {units_, columns}, recurrent_options_);
  if (use_bias_) bias_ = add_bias(tensor::bias_shape_of(cell(), units_), bias_options_);
}

Weight RecurrentLayer::add_bias(const Shape& shape, const WeightOptions& options) {
  return add_weight("cell/bias", shape, options);
}

Tensors RecurrentLayer::call(const Tensors& inputs, Call& call) const {
  const Tensor& x = inputs.at(0);
  expect_rank(x.shape(), 3);
  expect_last_axis(x.shape(), kernel_.shape()[0]);
  const std::int64_t batch = x.shape()[0];
  tensor::RecurrenceOptions options{.cell = cell(),
                                    .bias = use_bias_ ? bias_.value() : Tensor(),
                                    .mask = x.mask().defined() ? squeeze(aligned_mask(x), -1) : Tensor(),
                                    .input_factors = draw_dropout(kernel_, dropout_, batch, call),
                                    .state_factors = draw_dropout(recurrent_kernel_, recurrent_dropout_, batch, call),
                                    .go_backwards = go_backwards_,
                                    .return_sequences = return_sequences_,
                                    .zero_output_for_mask = zero_output_for_mask_};
  if (activation_.name() != "tanh") options.activation = activation_;
  if (gate().name() != "sigmoid") options.gate = gate();
  Tensors states(inputs.begin() + 1, inputs.end());
  if (states.empty()) states.assign(state_count(), zeros({batch, units_}));

  Tensors outputs = tensor::recurrence(x, kernel_, recurrent_kernel_, states, options);
  if (return_sequences_) outputs[0] = outputs[0].with_mask(x.mask());
  if (!return_state_) outputs.resize(1);
  return outputs;
}

Tensors RecurrentLayer::draw_dropout(const Weight& kernel, double rate, std::int64_t batch, Call& call) const {
  if (!call.training() || rate == 0) return {};
  // As in Keras, the gates share a mask unless there is recurrent dropout.
  Tensors factors(recurrent_dropout_ > 0 ? tensor::gates_of(cell()) : 1);
  for (Tensor& factor : factors)
    factor = drop(ones({}), call.uniform({batch, kernel.shape()[0]}, {.seed = seed_}), rate);
  return factors;
}

}  // namespace kerata
