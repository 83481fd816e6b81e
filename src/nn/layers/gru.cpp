#include "kerata/layers/gru.h"

#include "nn/layers/recurrent.h"

namespace kerata {
namespace {

class GRULayer : public RecurrentLayer {
 public:
  explicit GRULayer(std::int64_t units = 0, const GRUOptions& options = {})
      : RecurrentLayer(units, options), gate_(options.recurrent_activation), reset_after_(options.reset_after) {}

  void describe_options(Fields& fields) override {
    // Only Keras 2 writes "implementation", and its first versions had no other kind of reset.
    if (fields.take("implementation")) reset_after_ = false;
    RecurrentLayer::describe_options(fields);
    fields("recurrent_activation", gate_);
    fields("reset_after", reset_after_);
  }

 private:
  tensor::RecurrentCell cell() const override {
    return reset_after_ ? tensor::RecurrentCell::GruResetAfter : tensor::RecurrentCell::Gru;
  }
  ActivationFunction gate() const override { return gate_; }

  ActivationFunction gate_;
  bool reset_after_;
};

const Registration<CellOf<GRULayer, GRUOptions>> gru_cell_registration{"GRUCell"};
const Registration<GRULayer> gru_registration{"GRU"};

}  // namespace

GRU::GRU(std::int64_t units, const GRUOptions& options) : Layer(std::make_shared<GRULayer>(units, options), options) {}

GRUCell::GRUCell(std::int64_t units, const GRUOptions& options)
    : Layer(std::make_shared<CellOf<GRULayer, GRUOptions>>(units, options), options) {}

}  // namespace kerata
