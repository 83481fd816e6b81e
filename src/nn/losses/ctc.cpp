#include "kerata/losses.h"
#include "nn/losses/keras_loss.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

struct CtcLoss : KerasLoss {
  explicit CtcLoss(const LossOptions& options = {}) : KerasLoss(options.reduction) {}

  Targets targets() const override { return Targets::Any; }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    if (y_true.rank() != 2 || y_pred.rank() != 3) {
      reject("expected labels (rows, length) and logits (rows, steps, classes), found {} and {}", y_true.shape(),
             y_pred.shape());
    }
    const Tensor steps = full({y_pred.shape()[0]}, y_pred.shape()[1], DType::Int32);
    return ctc_loss(cast(y_true, DType::Int32), y_pred, sum(cast(y_true != 0, DType::Int32), -1), steps);
  }
};

const Registration<CtcLoss> ctc_registration{"CTC"};

}  // namespace

CTC::CTC(const LossOptions& options) : Loss(std::make_shared<CtcLoss>(options)) {}

}  // namespace kerata
