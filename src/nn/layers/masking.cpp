#include "kerata/layers/masking.h"

#include "nn/layers/checks.h"
#include "nn/layers/numbers.h"

namespace kerata {
namespace {

class MaskingLayer : public UnaryLayer {
 public:
  explicit MaskingLayer(double mask_value = 0) : mask_value_(mask_value) {}

  void describe_options(Fields& fields) override { describe_numbers(fields, "mask_value", mask_value_); }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_rank_at_least(x.shape(), 2);
    const Tensor mask = any(x != mask_value_, -1);
    return where(expand_dims(mask, -1), x, 0.0).with_mask(mask);
  }

 private:
  double mask_value_;
};

const Registration<MaskingLayer> masking_registration{"Masking"};

}  // namespace

Masking::Masking(double mask_value, const LayerOptions& options)
    : Layer(std::make_shared<MaskingLayer>(mask_value), options) {}

}  // namespace kerata
