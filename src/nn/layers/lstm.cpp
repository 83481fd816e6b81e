#include "kerata/layers/lstm.h"

#include <algorithm>

#include "nn/layers/computations.h"
#include "nn/layers/recurrent.h"

namespace kerata {
namespace {

// The gates are, in order: input, forget, candidate, output.
class LSTMLayer : public RecurrentLayer {
 public:
  explicit LSTMLayer(std::int64_t units = 0, const LSTMOptions& options = {})
      : RecurrentLayer({.gates = 4, .states = 2}, units, options),
        gate_(options.recurrent_activation),
        unit_forget_bias_(options.unit_forget_bias) {}

  void describe_options(Fields& fields) override {
    RecurrentLayer::describe_options(fields);
    fields("recurrent_activation", gate_);
    fields("unit_forget_bias", unit_forget_bias_);
  }

 private:
  Weight add_bias(const Shape& shape, const WeightOptions& options) override {
    if (!unit_forget_bias_) return RecurrentLayer::add_bias(shape, options);
    const auto values = [given = options.initializer](const Shape& size, std::uint32_t seed) {
      Array bias = given.impl().call(size, seed);
      const std::int64_t units = size[0] / 4;
      std::ranges::fill(bias.mutable_values().subspan(units, units), 1.0F);
      return bias;
    };
    return RecurrentLayer::add_bias(shape, {derived_initializer(values), options.regularizer, options.constraint});
  }

  Tensors step(const Tensor& projected, const Tensors& states, const Tensors& weights,
               const DropoutFactors& dropout) const override {
    const Tensor &output = states[0], &memory = states[1];
    const Tensors gates = split(projected + dropout.product(output, weights[0]), 4, 1);
    const Tensor cell = gate_(gates[1]) * memory + gate_(gates[0]) * activation()(gates[2]);
    return {gate_(gates[3]) * activation()(cell), cell};
  }

  std::optional<graph::CompositeSpec> named_loop() const override {
    if (activation().name() != "tanh" || gate_.name() != "sigmoid") return {};
    return graph::CompositeSpec{"lstm"};
  }

  ActivationFunction gate_;
  bool unit_forget_bias_;
};

const Registration<LSTMLayer> lstm_registration{"LSTM"};

}  // namespace

LSTM::LSTM(std::int64_t units, const LSTMOptions& options)
    : Layer(std::make_shared<LSTMLayer>(units, options), options) {}

}  // namespace kerata
