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
  SequenceLayer::describe_options(fields);
}

void RecurrentLayer::check() const {
  expect_size("units", units_);
  expect_fraction("dropout", dropout_);
  expect_fraction("recurrent_dropout", recurrent_dropout_);
}

void RecurrentLayer::build_step(const Shape& step) {
  if (step.rank() != 2) expect_rank(Shape{kAnySize} + step, 3);
  const std::int64_t columns = tensor::gates_of(cell()) * units_;
  kernel_ = add_weight(weight_name("kernel"), {known_last_axis(step), columns}, kernel_options_);
  recurrent_kernel_ = add_weight(weight_name("recurrent_kernel"), {units_, columns}, recurrent_options_);
  if (use_bias_) bias_ = add_bias(tensor::bias_shape_of(cell(), units_), bias_options_);
}

Weight RecurrentLayer::add_bias(const Shape& shape, const WeightOptions& options) {
  return add_weight(weight_name("bias"), shape, options);
}

Tensors RecurrentLayer::run(const Tensor& x, const Tensors& states, const SequenceRule& rule, Call& call) const {
  expect_rank(x.shape(), 3);
  expect_last_axis(x.shape(), kernel_.shape()[0]);
  const std::int64_t batch = x.shape()[0];
  tensor::RecurrenceOptions options{.cell = cell(),
                                    .bias = use_bias_ ? bias_.value() : Tensor(),
                                    .mask = x.mask().defined() ? squeeze(aligned_mask(x), -1) : Tensor(),
                                    .input_factors = draw_dropout(kernel_, dropout_, batch, call),
                                    .state_factors = draw_dropout(recurrent_kernel_, recurrent_dropout_, batch, call),
                                    .go_backwards = rule.go_backwards,
                                    .return_sequences = rule.return_sequences,
                                    .zero_output_for_mask = rule.zero_output_for_mask};
  if (activation_.name() != "tanh") options.activation = activation_;
  if (gate().name() != "sigmoid") options.gate = gate();
  return tensor::recurrence(x, kernel_, recurrent_kernel_, states, options);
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
