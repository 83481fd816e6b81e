#include "kerata/layers/flatten.h"

#include "nn/layers/checks.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

class FlattenLayer : public UnaryLayer {
 public:
  void describe_options(Fields& fields) override { describe_data_format(fields); }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_rank_at_least(x.shape(), 1);
    return reshape(x, {x.shape()[0], x.shape().slice(1).elements()});
  }

  bool takes_integers() const override { return true; }
};

const Registration<FlattenLayer> flatten_registration{"Flatten"};

}  // namespace

Flatten::Flatten(const LayerOptions& options) : Layer(std::make_shared<FlattenLayer>(), options) {}

}  // namespace kerata
