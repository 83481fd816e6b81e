#include "kerata/layers/gru.h"

#include "nn/layers/recurrent.h"

namespace kerata {
namespace {

// The gates are, in order: update, reset, candidate.
class GRULayer : public RecurrentLayer {
 public:
  explicit GRULayer(std::int64_t units = 0, const GRUOptions& options = {})
      : RecurrentLayer({.gates = 3, .states = 1}, units, options),
        gate_(options.recurrent_activation),
        reset_after_(options.reset_after) {}

  void describe_options(Fields& fields) override {
    // Only Keras 2 writes "implementation", and its first versions had no other kind of reset.
    if (fields.take("implementation")) reset_after_ = false;
    RecurrentLayer::describe_options(fields);
    fields("recurrent_activation", gate_);
    fields("reset_after", reset_after_);
  }

 private:
  Shape bias_shape(std::int64_t columns) const override { return reset_after_ ? Shape{2, columns} : Shape{columns}; }

  Tensor input_bias(const Tensor& bias) const override { return reset_after_ ? slice(bias, 0, 0, 1) : bias; }

  Tensors step_weights(const Tensor& kernel, const Tensor& bias) const override {
    if (reset_after_) return {kernel, squeeze(slice(bias, 0, 1, 2), 0)};
    const std::int64_t units = kernel.shape()[0];
    return {slice(kernel, 1, 0, 2 * units), slice(kernel, 1, 2 * units, 3 * units)};
  }

  Tensors step(const Tensor& projected, const Tensors& states, const Tensors& weights,
               const DropoutFactors& dropout) const override {
    const Tensor &state = states[0], product = dropout.product(state, weights[0]);
    const Tensors x = split(projected, 3, 1),
                  h = reset_after_ ? split(product + weights[1], 3, 1) : split(product, 2, 1);
    const Tensor reset = gate_(x[1] + h[1]);
    return blend(x[0] + h[0], state,
                 x[2] + (reset_after_ ? reset * h[2] : dropout.product(reset * state, weights[1], 2)));
  }

  std::optional<graph::CompositeSpec> named_loop() const override {
    if (activation().name() != "tanh" || gate_.name() != "sigmoid") return {};
    return graph::CompositeSpec{"gru", {reset_after_}};
  }

  // `update` and `candidate` come before their activations.
  Tensors blend(const Tensor& update, const Tensor& state, const Tensor& candidate) const {
    const Tensor kept = gate_(update);
    return {kept * state + (1.0 - kept) * activation()(candidate)};
  }

  ActivationFunction gate_;
  bool reset_after_;
};

const Registration<GRULayer> gru_registration{"GRU"};

}  // namespace

GRU::GRU(std::int64_t units, const GRUOptions& options) : Layer(std::make_shared<GRULayer>(units, options), options) {}

}  // namespace kerata
