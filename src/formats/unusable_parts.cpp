#include "formats/unusable_parts.h"

#include "core/format.h"
#include "kerata/optimizers.h"

namespace kerata::formats {
namespace {

struct Unusable {
  Unusable(std::string_view noun, std::string why)
      : reason(std::move(why)),
        message(fmt::format("the file's {} cannot be used, so compile the model with another: {}", noun, reason)) {
    warn("{}", message);
  }

  std::string reason, message;
};

class UnusableLoss : public LossImpl, public Unusable {
 public:
  explicit UnusableLoss(const std::string& why) : Unusable(kNoun, why) {}
  Tensor call(const Tensor& /*y_true*/, const Tensor& /*y_pred*/) const override { throw InputError(message); }
};

class UnusableOptimizer : public OptimizerImpl, public Unusable {
 public:
  explicit UnusableOptimizer(const std::string& why) : OptimizerImpl(SGDOptions()), Unusable(kNoun, why) {}

 private:
  Update begin_step(const Tensor& /*learning_rate*/, const Tensor& /*step*/) const override {
    throw InputError(message);
  }
};

}  // namespace

Loss unusable_loss(const std::string& reason) { return std::make_shared<UnusableLoss>(reason); }

Optimizer unusable_optimizer(const std::string& reason) { return std::make_shared<UnusableOptimizer>(reason); }

std::optional<std::string> why_unusable(const Component& part) {
  const auto* unusable = dynamic_cast<const Unusable*>(&part);
  return unusable != nullptr ? std::optional(unusable->reason) : std::nullopt;
}

}  // namespace kerata::formats
