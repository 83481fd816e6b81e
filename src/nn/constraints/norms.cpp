#include "kerata/constraints.h"
#include "nn/losses/keras_loss.h"
#include "nn/norm_scale.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

// Scales each vector of weights to the norm that a subclass wants for it.
class NormConstraint : public ConstraintImpl {
 public:
  explicit NormConstraint(Axes axes) : axes_(std::move(axes)) {}

  void describe(Fields& fields) override { fields("axis", axes_); }

  Tensor call(const Tensor& weight) const final {
    const AxisList axes = axes_ ? AxisList(*axes_) : AxisList();
    const Tensor scale = scale_for_norm(max(abs(weight), axes, /*keepdims=*/true)), scaled = weight * scale;
    const Tensor norm = sqrt(sum(square(scaled), axes, /*keepdims=*/true));
    return scaled * (wanted(norm / scale) / (norm + kKerasEpsilon * scale));
  }

 private:
  virtual Tensor wanted(const Tensor& norm) const = 0;

  std::optional<Axes> axes_;  // Keras's None is all of them.
};

class MaxNormConstraint : public NormConstraint {
 public:
  explicit MaxNormConstraint(double max_value = 2, const NormOptions& options = {})
      : NormConstraint(options.axis), max_value_(max_value) {}

  void describe(Fields& fields) override {
    fields("max_value", max_value_);
    NormConstraint::describe(fields);
  }
  void check() const override { expect_at_least("max_value", max_value_, 0); }

 private:
  Tensor wanted(const Tensor& norm) const override { return minimum(norm, max_value_); }

  double max_value_;
};

class UnitNormConstraint : public NormConstraint {
 public:
  explicit UnitNormConstraint(const NormOptions& options = {}) : NormConstraint(options.axis) {}

 private:
  Tensor wanted(const Tensor& /*norm*/) const override { return 1.0; }
};

class MinMaxNormConstraint : public NormConstraint {
 public:
  explicit MinMaxNormConstraint(const MinMaxNormOptions& options = {})
      : NormConstraint(options.axis),
        min_value_(options.min_value),
        max_value_(options.max_value),
        rate_(options.rate) {}

  void describe(Fields& fields) override {
    fields("min_value", min_value_);
    fields("max_value", max_value_);
    fields("rate", rate_);
    NormConstraint::describe(fields);
  }
  void check() const override {
    expect_at_least("max_value", max_value_, min_value_);
    expect_fraction("rate", rate_);
  }

 private:
  Tensor wanted(const Tensor& norm) const override {
    return rate_ * clip(norm, min_value_, max_value_) + (1 - rate_) * norm;
  }

  double min_value_, max_value_, rate_;
};

const Registration<MaxNormConstraint> max_norm_registration{"MaxNorm"};
const Registration<UnitNormConstraint> unit_norm_registration{"UnitNorm"};
const Registration<MinMaxNormConstraint> min_max_norm_registration{"MinMaxNorm"};

}  // namespace

MaxNorm::MaxNorm(double max_value, const NormOptions& options)
    : Constraint(std::make_shared<MaxNormConstraint>(max_value, options)) {}
UnitNorm::UnitNorm(const NormOptions& options) : Constraint(std::make_shared<UnitNormConstraint>(options)) {}
MinMaxNorm::MinMaxNorm(const MinMaxNormOptions& options)
    : Constraint(std::make_shared<MinMaxNormConstraint>(options)) {}

}  // namespace kerata
