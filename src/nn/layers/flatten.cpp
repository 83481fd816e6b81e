#include "kerata/layers/flatten.h"

#include "nn/layers/checks.h"
#include "nn/layers/data_format.h"

namespace kerata {
namespace {

class FlattenLayer : public UnaryLayer {
 public:
  explicit FlattenLayer(const DataFormatOptions& options = {}) : layout_(options.data_format) {}

  void describe_options(Fields& fields) override { layout_.describe(fields); }

  void check() const override { layout_.check(); }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_rank_at_least(x.shape(), 1);
    return reshape(x.rank() > 2 ? layout_.to_last(x) : x, {x.shape()[0], x.shape().slice(1).elements()});
  }

  bool takes_integers() const override { return true; }

 private:
  ChannelLayout layout_;
};

const Registration<FlattenLayer> flatten_registration{"Flatten"};

}  // namespace

Flatten::Flatten(const DataFormatOptions& options) : Layer(std::make_shared<FlattenLayer>(options), options) {}

}  // namespace kerata
