#include "kerata/layers/layer_normalization.h"

#include "nn/layers/checks.h"

namespace kerata {
namespace {

class LayerNormalizationLayer : public UnaryLayer {
 public:
  explicit LayerNormalizationLayer(LayerNormalizationOptions options = {}) : options_(std::move(options)) {}

  void describe_options(Fields& fields) override {
    fields("axis", options_.axis);
    fields("epsilon", options_.epsilon);
    fields("center", options_.center);
    fields("scale", options_.scale);
    fields("beta_initializer", options_.beta_initializer);
    fields("gamma_initializer", options_.gamma_initializer);
    fields("beta_regularizer", options_.beta_regularizer);
    fields("gamma_regularizer", options_.gamma_regularizer);
    fields("beta_constraint", options_.beta_constraint);
    fields("gamma_constraint", options_.gamma_constraint);
    fields.fixed("rms_scaling", false);
  }

  void check() const override {
    if (options_.axis.empty()) reject("axis must name at least one axis, found none");
    expect_at_least("epsilon", options_.epsilon, 0);
  }

  void build(const Shape& input) override {
    shape_ = sizes_along(input, feature_axes(input, options_.axis));
    if (options_.scale) {
      gamma_ = add_weight("gamma", shape_,
                          {options_.gamma_initializer, options_.gamma_regularizer, options_.gamma_constraint});
    }
    if (options_.center) {
      beta_ =
          add_weight("beta", shape_, {options_.beta_initializer, options_.beta_regularizer, options_.beta_constraint});
    }
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const Axes axes = feature_axes(x.shape(), options_.axis);
    const Shape shape = broadcast_shape(x.shape(), axes, shape_);
    return layer_normalization(x, options_.scale ? reshape(gamma_, shape) : Tensor(),
                               options_.center ? reshape(beta_, shape) : Tensor(), axes, options_.epsilon);
  }

  bool keeps_mask() const override { return true; }

 private:
  LayerNormalizationOptions options_;
  Shape shape_;
  Weight gamma_, beta_;
};

const Registration<LayerNormalizationLayer> layer_normalization_registration{"LayerNormalization"};

}  // namespace

LayerNormalization::LayerNormalization(const LayerNormalizationOptions& options)
    : Layer(std::make_shared<LayerNormalizationLayer>(options), options) {}

}  // namespace kerata
