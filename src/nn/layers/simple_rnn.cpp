#include "kerata/layers/simple_rnn.h"

#include "nn/layers/recurrent.h"

namespace kerata {
namespace {

class SimpleRNNLayer : public RecurrentLayer {
 public:
  explicit SimpleRNNLayer(std::int64_t units = 0, const SimpleRNNOptions& options = {})
      : RecurrentLayer(units, options) {}

 private:
  tensor::RecurrentCell cell() const override { return tensor::RecurrentCell::Simple; }
};

const Registration<CellOf<SimpleRNNLayer, SimpleRNNOptions>> simple_rnn_cell_registration{"SimpleRNNCell"};
const Registration<SimpleRNNLayer> simple_rnn_registration{"SimpleRNN"};

}  // namespace

SimpleRNN::SimpleRNN(std::int64_t units, const SimpleRNNOptions& options)
    : Layer(std::make_shared<SimpleRNNLayer>(units, options), options) {}

SimpleRNNCell::SimpleRNNCell(std::int64_t units, const SimpleRNNOptions& options)
    : Layer(std::make_shared<CellOf<SimpleRNNLayer, SimpleRNNOptions>>(units, options), options) {}

}  // namespace kerata
