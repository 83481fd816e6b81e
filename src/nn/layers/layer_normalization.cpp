#include "kerata/layers/layer_normalization.h"

#include "nn/layers/checks.h"
#include "nn/layers/scaled_normalization.h"

namespace kerata {
namespace {

class LayerNormalizationLayer : public ScaledNormalization<LayerNormalizationOptions> {
 public:
  using ScaledNormalization::ScaledNormalization;

  void describe_options(Fields& fields) override {
    fields("axis", options_.axis);
    fields("epsilon", options_.epsilon);
    describe_gamma_and_beta(fields);
    fields.unless("rms_scaling", options_.rms_scaling, false);
  }

  void check() const override {
    expect_some_axis(options_.axis);
    expect_at_least("epsilon", options_.epsilon, 0);
  }

  void build(const Shape& input) override {
    shape_ = sizes_along(input, feature_axes(input, options_.axis));
    if (options_.scale || options_.rms_scaling) add_gamma(shape_);
    if (options_.center && !options_.rms_scaling) add_beta(shape_);
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const Axes axes = feature_axes(x.shape(), options_.axis);
    const Shape shape = broadcast_shape(x.shape(), axes, shape_);
    return layer_normalization(x, gamma(shape), beta(shape), axes, options_.epsilon, options_.rms_scaling);
  }

 private:
  Shape shape_;
};

const Registration<LayerNormalizationLayer> layer_normalization_registration{"LayerNormalization"};

}  // namespace

LayerNormalization::LayerNormalization(const LayerNormalizationOptions& options)
    : Layer(std::make_shared<LayerNormalizationLayer>(options), options) {}

}  // namespace kerata
