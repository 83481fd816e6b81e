#include "kerata/losses.h"
#include "nn/losses/keras_loss.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class TverskyLoss : public KerasLoss {
 public:
  explicit TverskyLoss(TverskyOptions options = {}, double epsilon = kKerasEpsilon)
      : KerasLoss(options.reduction), options_(std::move(options)), epsilon_(epsilon) {}

  void describe_options(Fields& fields) override {
    fields("alpha", options_.alpha);
    fields("beta", options_.beta);
    describe_axis(fields);
  }
  void check_options() const override {
    expect_at_least("alpha", options_.alpha, 0);
    expect_at_least("beta", options_.beta, 0);
    if (!options_.axis && reduction == "sum") reject("the reduction 'sum' needs an axis, so that each row has a score");
  }
  Targets targets() const override { return Targets::Binary; }

  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    const auto total = [&](const Tensor& x) { return options_.axis ? sum(x, *options_.axis) : sum(x); };
    const Tensor overlap = total(y_true * y_pred);
    const Tensor mistakes =
        options_.alpha * total((1 - y_true) * y_pred) + options_.beta * total(y_true * (1 - y_pred));
    const Tensor losses = 1 - overlap / (overlap + mistakes + epsilon_);
    return losses.rank() == 0 ? broadcast_to(losses, {y_pred.shape()[0]}) : losses;
  }

 protected:
  void describe_axis(Fields& fields) { fields("axis", options_.axis); }

 private:
  TverskyOptions options_;
  double epsilon_;
};

// Dice's fraction is Tversky's, with both of its sides doubled.
struct DiceLoss : TverskyLoss {
  explicit DiceLoss(const DiceOptions& options = {})
      : TverskyLoss({.axis = options.axis, .reduction = options.reduction}, kKerasEpsilon / 2) {}

  void describe_options(Fields& fields) override { describe_axis(fields); }
};

const Registration<TverskyLoss> tversky_registration{"Tversky"};
const Registration<DiceLoss> dice_registration{"Dice"};

}  // namespace

Tversky::Tversky(const TverskyOptions& options) : Loss(std::make_shared<TverskyLoss>(options)) {}
Dice::Dice(const DiceOptions& options) : Loss(std::make_shared<DiceLoss>(options)) {}

}  // namespace kerata
