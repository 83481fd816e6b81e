#include "kerata/layers/activity_regularization.h"

#include "kerata/layers/identity.h"
#include "kerata/regularizers.h"
#include "nn/layers/checks.h"

namespace kerata {
namespace {

class ActivityRegularizationLayer : public UnaryLayer {
 public:
  explicit ActivityRegularizationLayer(const L1L2Options& factors = {}) : factors_(factors) {}

  void describe_options(Fields& fields) override {
    fields("l1", factors_.l1);
    fields("l2", factors_.l2);
  }

  void check() const override {
    expect_at_least("l1", factors_.l1, 0);
    expect_at_least("l2", factors_.l2, 0);
  }

  void build(const Shape& /*input*/) override {
    regularized_ = Identity({.name = name()});
    regularized_.set_activity_regularizer(L1L2(factors_));
  }

  Tensor call(const Tensor& x, Call& call) const override { return call.invoke(regularized_, {x}).front(); }

 private:
  L1L2Options factors_;
  Layer regularized_;  // Keras refuses an activity_regularizer in this layer's own config.
};

const Registration<ActivityRegularizationLayer> activity_regularization_registration{"ActivityRegularization"};

}  // namespace

ActivityRegularization::ActivityRegularization(const ActivityRegularizationOptions& options)
    : Layer(std::make_shared<ActivityRegularizationLayer>(L1L2Options{options.l1, options.l2}), options) {}

}  // namespace kerata
