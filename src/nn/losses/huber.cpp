#include "kerata/losses.h"
#include "nn/losses/keras_loss.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class HuberLoss : public KerasLoss {
 public:
  explicit HuberLoss(const HuberOptions& options = {}) : KerasLoss(options.reduction), delta_(options.delta) {}

  void describe_options(Fields& fields) override { fields("delta", delta_); }
  void check_options() const override { expect_positive("delta", delta_); }

  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    const Tensor error = abs(y_pred - y_true);
    return mean(where(error <= delta_, 0.5 * square(error), delta_ * error - 0.5 * delta_ * delta_), -1);
  }

 private:
  double delta_;
};

const Registration<HuberLoss> huber_registration{"Huber", "huber_loss"};

}  // namespace

Huber::Huber(const HuberOptions& options) : Loss(std::make_shared<HuberLoss>(options)) {}

}  // namespace kerata
