#include "kerata/layers/simple_rnn.h"

#include "nn/layers/recurrent.h"

namespace kerata {
namespace {

class SimpleRNNLayer : public RecurrentLayer {
 public:
  explicit SimpleRNNLayer(std::int64_t units = 0, const SimpleRNNOptions& options = {})
      : RecurrentLayer({.gates = 1, .states = 1}, units, options) {}

 private:
  Step make_step(std::int64_t batch, Call& call) const override {
    return [this, recur = recurrent_product(0, 1, batch, call)](const Tensor& projected, const Tensors& states) {
      return Tensors{activation()(projected + recur(states[0]))};
    };
  }
};

const Registration<SimpleRNNLayer> simple_rnn_registration{"SimpleRNN"};

}  // namespace

SimpleRNN::SimpleRNN(std::int64_t units, const SimpleRNNOptions& options)
    : Layer(std::make_shared<SimpleRNNLayer>(units, options), options) {}

}  // namespace kerata
