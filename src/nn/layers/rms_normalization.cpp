#include "kerata/layers/rms_normalization.h"

#include "nn/layers/checks.h"

namespace kerata {
namespace {

class RMSNormalizationLayer : public UnaryLayer {
 public:
  explicit RMSNormalizationLayer(RMSNormalizationOptions options = {}) : options_(std::move(options)) {}

  void describe_options(Fields& fields) override {
    fields("axis", options_.axis);
    fields("epsilon", options_.epsilon);
  }

  void check() const override {
    expect_some_axis(options_.axis);
    expect_at_least("epsilon", options_.epsilon, 0);
  }

  void build(const Shape& input) override {
    scale_ = add_weight("scale", sizes_along(input, feature_axes(input, options_.axis)), {.initializer = "ones"});
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const Axes axes = feature_axes(x.shape(), options_.axis);
    broadcast_shape(x.shape(), axes, scale_.shape());  // Refuses other sizes.
    return rms_normalization(x, scale_, axes, options_.epsilon);
  }

 private:
  RMSNormalizationOptions options_;
  Weight scale_;
};

const Registration<RMSNormalizationLayer> rms_normalization_registration{"RMSNormalization"};

}  // namespace

RMSNormalization::RMSNormalization(const RMSNormalizationOptions& options)
    : Layer(std::make_shared<RMSNormalizationLayer>(options), options) {}

}  // namespace kerata
