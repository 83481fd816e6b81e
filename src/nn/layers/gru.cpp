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
  Weight add_bias(const Shape& shape, const WeightOptions& options) override {
    return RecurrentLayer::add_bias(reset_after_ ? Shape{2} + shape : shape, options);
  }

  Tensor input_bias() const override { return reset_after_ ? slice(bias(), 0, 0, 1) : bias().value(); }

  Step make_step(std::int64_t batch, Call& call) const override {
    return reset_after_ ? step_with_reset_after(batch, call) : step_with_reset_before(batch, call);
  }

  Step step_with_reset_after(std::int64_t batch, Call& call) const {
    const Product recur = recurrent_product(0, 3, batch, call);
    const Tensor offset = bias().defined() ? slice(bias(), 0, 1, 2) : Tensor();
    return [this, recur, offset](const Tensor& projected, const Tensors& states) {
      const Tensor product = recur(states[0]);
      const Tensors x = split(projected, 3, 1), h = split(offset.defined() ? product + offset : product, 3, 1);
      return blend(x[0] + h[0], states[0], x[2] + gate_(x[1] + h[1]) * h[2]);
    };
  }

  Step step_with_reset_before(std::int64_t batch, Call& call) const {
    const Product recur_gates = recurrent_product(0, 2, batch, call);
    const Product recur_candidate = recurrent_product(2, 3, batch, call);
    return [this, recur_gates, recur_candidate](const Tensor& projected, const Tensors& states) {
      const Tensors x = split(projected, 3, 1), h = split(recur_gates(states[0]), 2, 1);
      return blend(x[0] + h[0], states[0], x[2] + recur_candidate(gate_(x[1] + h[1]) * states[0]));
    };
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
