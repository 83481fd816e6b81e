#include <numbers>

#include "kerata/losses.h"
#include "nn/losses/keras_loss.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

// The mean over the last axis of a function of each target and its prediction.
template <Tensor (*kError)(const Tensor& y_true, const Tensor& y_pred)>
struct MeanErrorLoss : KerasLoss {
  explicit MeanErrorLoss(const LossOptions& options = {}) : KerasLoss(options.reduction) {}
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override { return mean(kError(y_true, y_pred), -1); }
};

Tensor squared_error(const Tensor& y_true, const Tensor& y_pred) { return square(y_true - y_pred); }

Tensor absolute_error(const Tensor& y_true, const Tensor& y_pred) { return abs(y_true - y_pred); }

Tensor percentage_error(const Tensor& y_true, const Tensor& y_pred) {
  return 100 * abs((y_true - y_pred) / maximum(abs(y_true), kKerasEpsilon));
}

Tensor squared_logarithmic_error(const Tensor& y_true, const Tensor& y_pred) {
  return square(log1p(maximum(y_pred, kKerasEpsilon)) - log1p(maximum(y_true, kKerasEpsilon)));
}

Tensor log_cosh_error(const Tensor& y_true, const Tensor& y_pred) {
  const Tensor error = y_pred - y_true;
  return error + softplus(-2 * error) - std::numbers::ln2;
}

Tensor poisson_error(const Tensor& y_true, const Tensor& y_pred) {
  return y_pred - y_true * log(y_pred + kKerasEpsilon);
}

const Registration<MeanErrorLoss<squared_error>> mse_loss_registration{"MeanSquaredError", "mse"};
const Registration<MeanErrorLoss<absolute_error>> mae_loss_registration{"MeanAbsoluteError", "mae"};
const Registration<MeanErrorLoss<percentage_error>> mape_loss_registration{"MeanAbsolutePercentageError", "mape"};
const Registration<MeanErrorLoss<squared_logarithmic_error>> msle_loss_registration{"MeanSquaredLogarithmicError",
                                                                                    "msle"};
const Registration<MeanErrorLoss<log_cosh_error>> log_cosh_loss_registration{"LogCosh"};
const Registration<MeanErrorLoss<poisson_error>> poisson_loss_registration{"Poisson"};

}  // namespace

MeanSquaredError::MeanSquaredError(const LossOptions& options)
    : Loss(std::make_shared<MeanErrorLoss<squared_error>>(options)) {}
MeanAbsoluteError::MeanAbsoluteError(const LossOptions& options)
    : Loss(std::make_shared<MeanErrorLoss<absolute_error>>(options)) {}
MeanAbsolutePercentageError::MeanAbsolutePercentageError(const LossOptions& options)
    : Loss(std::make_shared<MeanErrorLoss<percentage_error>>(options)) {}
MeanSquaredLogarithmicError::MeanSquaredLogarithmicError(const LossOptions& options)
    : Loss(std::make_shared<MeanErrorLoss<squared_logarithmic_error>>(options)) {}
LogCosh::LogCosh(const LossOptions& options) : Loss(std::make_shared<MeanErrorLoss<log_cosh_error>>(options)) {}
Poisson::Poisson(const LossOptions& options) : Loss(std::make_shared<MeanErrorLoss<poisson_error>>(options)) {}

}  // namespace kerata
