#include "kerata/losses.h"
#include "nn/losses/keras_loss.h"

namespace kerata {
namespace {

struct KLDivergenceLoss : KerasLoss {
  explicit KLDivergenceLoss(const LossOptions& options = {}) : KerasLoss(options.reduction) {}

  Targets targets() const override { return Targets::OneHot; }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    const Tensor target = clip(y_true, kKerasEpsilon, 1);
    return sum(target * log(target / clip(y_pred, kKerasEpsilon, 1)), -1);
  }
};

const Registration<KLDivergenceLoss> kl_divergence_registration{"KLDivergence", "kld", "kullback_leibler_divergence"};

}  // namespace

KLDivergence::KLDivergence(const LossOptions& options) : Loss(std::make_shared<KLDivergenceLoss>(options)) {}

}  // namespace kerata
