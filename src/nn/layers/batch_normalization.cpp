#include "kerata/layers/batch_normalization.h"

#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "tensor/ops/normalization.h"

namespace kerata {
namespace {

class BatchNormalizationLayer : public UnaryLayer {
 public:
  explicit BatchNormalizationLayer(BatchNormalizationOptions options = {}) : options_(std::move(options)) {}

  void describe_options(Fields& fields) override {
    describe_axis(fields);
    fields("momentum", options_.momentum);
    fields("epsilon", options_.epsilon);
    fields("center", options_.center);
    fields("scale", options_.scale);
    fields("beta_initializer", options_.beta_initializer);
    fields("gamma_initializer", options_.gamma_initializer);
    fields("moving_mean_initializer", options_.moving_mean_initializer);
    fields("moving_variance_initializer", options_.moving_variance_initializer);
    fields("beta_regularizer", options_.beta_regularizer);
    fields("gamma_regularizer", options_.gamma_regularizer);
    fields("beta_constraint", options_.beta_constraint);
    fields("gamma_constraint", options_.gamma_constraint);
    fields.fixed("renorm", false);
    fields.fixed("virtual_batch_size", {});
    fields.fixed("adjustment", {});
    // Statistics are always those of all replicas, and the options of renorm mean nothing without it.
    for (const char* key : {"synchronized", "fused", "renorm_clipping", "renorm_momentum"}) fields.ignored(key);
  }

  void check() const override {
    expect_fraction("momentum", options_.momentum);
    expect_at_least("epsilon", options_.epsilon, 0);
  }

  void build(const Shape& input) override {
    const Shape shape = sizes_along(input, feature_axes(input, {options_.axis}));
    if (options_.scale) {
      gamma_ = add_weight("gamma", shape,
                          {options_.gamma_initializer, options_.gamma_regularizer, options_.gamma_constraint});
    }
    if (options_.center) {
      beta_ =
          add_weight("beta", shape, {options_.beta_initializer, options_.beta_regularizer, options_.beta_constraint});
    }
    moving_mean_ =
        add_weight("moving_mean", shape, {.initializer = options_.moving_mean_initializer, .trainable = false});
    moving_variance_ =
        add_weight("moving_variance", shape, {.initializer = options_.moving_variance_initializer, .trainable = false});
  }

  Tensor call(const Tensor& x, Call& call) const override {
    const int axis = feature_axes(x.shape(), {options_.axis})[0];
    broadcast_shape(x.shape(), {axis}, moving_mean_.shape());  // Refuses another number of features.
    Moments used{moving_mean_, moving_variance_};
    if (call.training() && trainable()) {
      Tensor counted = reshape(call.valid(), Shape(std::vector<std::int64_t>(x.rank(), 1)).with(0, x.shape()[0]));
      if (x.mask().defined()) counted = counted & aligned_mask(x);
      used = tensor::batch_moments(x, counted, axis);
      move_towards(moving_mean_, used.mean);
      move_towards(moving_variance_, used.variance);
    }
    return batch_normalization(x, used.mean, used.variance, axis, options_.center ? beta_.value() : Tensor(),
                               options_.scale ? gamma_.value() : Tensor(), options_.epsilon);
  }

  bool keeps_mask() const override { return true; }

 private:
  // Keras 2 writes a list, and Keras 3 reads only a number.
  void describe_axis(Fields& fields) {
    if (!fields.reading()) return fields("axis", options_.axis);
    Axes axes{options_.axis};
    fields("axis", axes);
    if (axes.size() != 1) return fields.refuse(fmt::format("axis: expected one axis, found {}", axes.size()));
    options_.axis = axes[0];
  }

  void move_towards(const Weight& average, const Tensor& value) const {
    average.assign(average.value() * options_.momentum + value * (1 - options_.momentum));
  }

  BatchNormalizationOptions options_;
  Weight gamma_, beta_, moving_mean_, moving_variance_;
};

const Registration<BatchNormalizationLayer> batch_normalization_registration{"BatchNormalization"};

}  // namespace

BatchNormalization::BatchNormalization(const BatchNormalizationOptions& options)
    : Layer(std::make_shared<BatchNormalizationLayer>(options), options) {}

}  // namespace kerata
