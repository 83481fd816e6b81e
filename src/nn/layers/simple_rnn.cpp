#include "kerata/layers/simple_rnn.h"

#include "nn/layers/recurrent.h"

namespace kerata {
namespace {

class SimpleRNNLayer : public RecurrentLayer {
 public:
  explicit SimpleRNNLayer(std::int64_t units = 0, const SimpleRNNOptions& options = {})
      : RecurrentLayer({.gates = 1, .states = 1}, units, options) {}

 private:
  Tensors step(const Tensor& projected, const Tensors& states, const Tensors& weights,
               const DropoutFactors& dropout) const override {
    return {activation()(projected + dropout.product(states[0], weights[0]))};
  }

  std::optional<graph::CompositeSpec> named_loop() const override {
    if (activation().name() != "tanh") return {};
    return graph::CompositeSpec{"simple_rnn"};
  }
};

const Registration<SimpleRNNLayer> simple_rnn_registration{"SimpleRNN"};

}  // namespace

SimpleRNN::SimpleRNN(std::int64_t units, const SimpleRNNOptions& options)
    : Layer(std::make_shared<SimpleRNNLayer>(units, options), options) {}

}  // namespace kerata
