#include "kerata/losses.h"
#include "nn/losses/keras_loss.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

template <bool kSquared>
struct HingeLoss : KerasLoss {
  explicit HingeLoss(const LossOptions& options = {}) : KerasLoss(options.reduction) {}

  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    const Tensor signs = where(all((y_true == 0) | (y_true == 1)), 2 * y_true - 1, y_true);
    const Tensor shortfall = maximum(1 - signs * y_pred, 0);
    return mean(kSquared ? square(shortfall) : shortfall, -1);
  }
};

struct CategoricalHingeLoss : KerasLoss {
  explicit CategoricalHingeLoss(const LossOptions& options = {}) : KerasLoss(options.reduction) {}

  Targets targets() const override { return Targets::OneHot; }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return maximum(max((1 - y_true) * y_pred, -1) - sum(y_true * y_pred, -1) + 1, 0);
  }
};

const Registration<HingeLoss<false>> hinge_registration{"Hinge"};
const Registration<HingeLoss<true>> squared_hinge_registration{"SquaredHinge"};
const Registration<CategoricalHingeLoss> categorical_hinge_registration{"CategoricalHinge"};

}  // namespace

Hinge::Hinge(const LossOptions& options) : Loss(std::make_shared<HingeLoss<false>>(options)) {}
SquaredHinge::SquaredHinge(const LossOptions& options) : Loss(std::make_shared<HingeLoss<true>>(options)) {}
CategoricalHinge::CategoricalHinge(const LossOptions& options)
    : Loss(std::make_shared<CategoricalHingeLoss>(options)) {}

}  // namespace kerata
