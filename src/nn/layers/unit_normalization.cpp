#include "kerata/layers/unit_normalization.h"

#include "nn/layers/checks.h"

namespace kerata {
namespace {

class UnitNormalizationLayer : public UnaryLayer {
 public:
  explicit UnitNormalizationLayer(Axes axes = {-1}) : axes_(std::move(axes)) {}

  void describe_options(Fields& fields) override { fields("axis", axes_); }
  void check() const override { expect_some_axis(axes_); }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    constexpr double kLeastLength = 1e-12;
    return normalize(x, feature_axes(x.shape(), axes_), 2, kLeastLength);
  }

  bool keeps_mask() const override { return true; }

 private:
  Axes axes_;
};

const Registration<UnitNormalizationLayer> unit_normalization_registration{"UnitNormalization"};

}  // namespace

UnitNormalization::UnitNormalization(const UnitNormalizationOptions& options)
    : Layer(std::make_shared<UnitNormalizationLayer>(options.axis), options) {}

}  // namespace kerata
