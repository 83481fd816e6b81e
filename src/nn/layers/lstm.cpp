#include "kerata/layers/lstm.h"

#include <algorithm>

#include "nn/layers/computations.h"
#include "nn/layers/recurrent.h"

namespace kerata {
namespace {

class LSTMLayer : public RecurrentLayer {
 public:
  explicit LSTMLayer(std::int64_t units = 0, const LSTMOptions& options = {})
      : RecurrentLayer(units, options),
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
    return RecurrentLayer::add_bias(
        shape, {with_unit_forget_bias(options.initializer), options.regularizer, options.constraint});
  }

  tensor::RecurrentCell cell() const override { return tensor::RecurrentCell::Lstm; }
  ActivationFunction gate() const override { return gate_; }

  ActivationFunction gate_;
  bool unit_forget_bias_;
};

const Registration<CellOf<LSTMLayer, LSTMOptions>> lstm_cell_registration{"LSTMCell"};
const Registration<LSTMLayer> lstm_registration{"LSTM"};

}  // namespace

LSTM::LSTM(std::int64_t units, const LSTMOptions& options)
    : Layer(std::make_shared<LSTMLayer>(units, options), options) {}

LSTMCell::LSTMCell(std::int64_t units, const LSTMOptions& options)
    : Layer(std::make_shared<CellOf<LSTMLayer, LSTMOptions>>(units, options), options) {}

}  // namespace kerata
