#include "kerata/layers/batch_normalization.h"

#include <cmath>

#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "nn/layers/scaled_normalization.h"
#include "tensor/ops/normalization.h"

namespace kerata {
namespace {

void move_towards(const Weight& average, const Tensor& value, double momentum) {
  average.assign(average.value() * momentum + value * (1 - momentum));
}

void describe_clipping(Fields& fields, RenormClipping& clipping) {
  const auto list_bounds = [&](Fields bounds) {
    bounds("rmin", clipping.rmin);
    bounds("rmax", clipping.rmax);
    bounds("dmax", clipping.dmax);
    return with_context("renorm_clipping", [&] { return bounds.finish(); });
  };
  Config written = fields.reading() ? Config() : list_bounds(Fields());
  fields("renorm_clipping", written);
  if (fields.reading() && !written.is_null()) list_bounds(Fields(written));
}

class BatchNormalizationLayer : public ScaledNormalization<BatchNormalizationOptions> {
 public:
  using ScaledNormalization::ScaledNormalization;

  void describe_options(Fields& fields) override {
    describe_axis(fields);
    fields("momentum", options_.momentum);
    fields("epsilon", options_.epsilon);
    describe_gamma_and_beta(fields);
    fields("moving_mean_initializer", options_.moving_mean_initializer);
    fields("moving_variance_initializer", options_.moving_variance_initializer);
    if (fields.reading() || options_.renorm) {  // Most versions of Keras 3 refuse these keys.
      fields("renorm", options_.renorm);
      describe_clipping(fields, options_.renorm_clipping);
      fields("renorm_momentum", options_.renorm_momentum);
    }
    fields.fixed("virtual_batch_size", {});
    fields.fixed("adjustment", {});
    fields.ignored("synchronized");  // Statistics are always those of all replicas.
    fields.ignored("fused");
  }

  void check() const override {
    expect_fraction("momentum", options_.momentum);
    expect_at_least("epsilon", options_.epsilon, 0);
    if (!options_.renorm) return;
    const auto& [rmin, rmax, dmax] = options_.renorm_clipping;
    expect_fraction("renorm_momentum", options_.renorm_momentum);
    if (rmin && rmax && !(*rmin <= *rmax)) reject("rmax must be at least rmin, {}, found {}", *rmin, *rmax);
    if (dmax && !(*dmax >= 0)) reject("dmax must be at least 0, found {}", *dmax);
  }

  void build(const Shape& input) override {
    const Shape shape = sizes_along(input, feature_axes(input, {options_.axis}));
    const auto add_statistic = [&](const std::string& statistic, const Initializer& initializer) {
      return add_weight(statistic, shape, {.initializer = initializer, .trainable = false});
    };
    if (options_.scale) add_gamma(shape);
    if (options_.center) add_beta(shape);
    moving_mean_ = add_statistic("moving_mean", options_.moving_mean_initializer);
    moving_variance_ = add_statistic("moving_variance", options_.moving_variance_initializer);
    if (!options_.renorm) return;
    const Initializer deviations =
        derived_initializer([variances = options_.moving_variance_initializer](const Shape& size, std::uint32_t seed) {
          Array values = variances.impl().call(size, seed);
          for (float& value : values.mutable_values<float>()) value = std::sqrt(value);
          return values;
        });
    moving_stddev_ = add_statistic("moving_stddev", deviations);
    renorm_mean_ = add_statistic("renorm_mean", options_.moving_mean_initializer);
    renorm_stddev_ = add_statistic("renorm_stddev", deviations);
  }

  Tensor call(const Tensor& x, Call& call) const override {
    const int axis = feature_axes(x.shape(), {options_.axis})[0];
    const Shape& features = moving_mean_.shape();
    broadcast_shape(x.shape(), {axis}, features);  // Refuses another number of features.
    Moments used{moving_mean_, moving_variance_};
    Tensor scale = gamma(features), offset = beta(features);
    if (call.training() && trainable()) {
      Tensor counted = reshape(call.valid(), Shape(std::vector<std::int64_t>(x.rank(), 1)).with(0, x.shape()[0]));
      if (x.mask().defined()) counted = counted & aligned_mask(x);
      used = tensor::batch_moments(x, counted, axis);
      move_towards(moving_mean_, used.mean, options_.momentum);
      if (options_.renorm) {
        renormalize(used, scale, offset);
      } else {
        move_towards(moving_variance_, used.variance, options_.momentum);
      }
    }
    return batch_normalization(x, used.mean, used.variance, axis, offset, scale, options_.epsilon);
  }

 private:
  // Keras 2 writes a list, and Keras 3 reads only a number.
  void describe_axis(Fields& fields) {
    if (!fields.reading()) return fields("axis", options_.axis);
    Axes axes{options_.axis};
    fields("axis", axes);
    if (axes.size() != 1) return fields.refuse(fmt::format("axis: expected one axis, found {}", axes.size()));
    options_.axis = axes[0];
  }

  // Folds the correction `normalized * r + d` into the scale and the offset. It averages deviations, not variances.
  void renormalize(const Moments& batch, Tensor& scale, Tensor& offset) const {
    const auto& [rmin, rmax, dmax] = options_.renorm_clipping;
    const Tensor mean = stop_gradient(batch.mean), stddev = sqrt(stop_gradient(batch.variance) + options_.epsilon);
    const Tensor usual_stddev = maximum(renorm_stddev_, std::sqrt(options_.epsilon));
    Tensor r = stddev / usual_stddev, d = (mean - renorm_mean_) / usual_stddev;
    if (rmin) r = maximum(r, *rmin);
    if (rmax) r = minimum(r, *rmax);
    if (dmax) d = clip(d, -*dmax, *dmax);
    if (scale.defined()) d = d * scale;
    scale = scale.defined() ? r * scale : r;
    offset = offset.defined() ? d + offset : d;

    move_towards(renorm_mean_, mean, options_.renorm_momentum);
    move_towards(renorm_stddev_, stddev, options_.renorm_momentum);
    move_towards(moving_stddev_, stddev, options_.momentum);
    moving_variance_.assign(relu(square(moving_stddev_) - options_.epsilon));
  }

  Weight moving_mean_, moving_variance_;
  Weight moving_stddev_, renorm_mean_, renorm_stddev_;
};

const Registration<BatchNormalizationLayer> batch_normalization_registration{"BatchNormalization"};

}  // namespace

BatchNormalization::BatchNormalization(const BatchNormalizationOptions& options)
    : Layer(std::make_shared<BatchNormalizationLayer>(options), options) {}

}  // namespace kerata
