#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class AdamOptimizer : public OptimizerImpl {
 public:
  explicit AdamOptimizer(const AdamOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("beta_1", options_.beta_1);
    fields("beta_2", options_.beta_2);
    describe_epsilon(fields, options_.epsilon);
    fields("amsgrad", options_.amsgrad);
  }

  void check_options() const override {
    expect_below_one("beta_1", options_.beta_1);
    expect_below_one("beta_2", options_.beta_2);
    expect_at_least("epsilon", options_.epsilon, 0);
  }

  SlotGroups slots() const override {
    SlotGroups groups{{Slot{"momentum"}, Slot{"velocity"}}};
    if (options_.amsgrad) groups.push_back({Slot{"velocity_hat"}});
    return groups;
  }

  Update begin_step(const Tensor& rate, const Tensor& step) const override {
    // Both averages start at 0, and this makes up for it.
    const Tensor corrected_rate = rate * sqrt(1 - power(options_.beta_2, step)) / (1 - power(options_.beta_1, step));
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      const Tensor momentum = update_average(slots[0], gradient, options_.beta_1);
      Tensor velocity = update_average(slots[1], square(gradient), options_.beta_2);
      if (options_.amsgrad) velocity = store(slots[2], maximum(slots[2], velocity));
      return weight - momentum * corrected_rate / (sqrt(velocity) + options_.epsilon);
    };
  }

  AdamOptions options_;
};

struct AdamWOptimizer : AdamOptimizer {
  explicit AdamWOptimizer(const AdamWOptions& options = {})
      : AdamOptimizer({.learning_rate = options.learning_rate,
                       .beta_1 = options.beta_1,
                       .beta_2 = options.beta_2,
                       .epsilon = options.epsilon,
                       .amsgrad = options.amsgrad,
                       .weight_decay = options.weight_decay,
                       .clipnorm = options.clipnorm,
                       .clipvalue = options.clipvalue,
                       .global_clipnorm = options.global_clipnorm,
                       .use_ema = options.use_ema,
                       .ema_momentum = options.ema_momentum,
                       .ema_overwrite_frequency = options.ema_overwrite_frequency,
                       .gradient_accumulation_steps = options.gradient_accumulation_steps}) {}
};

const Registration<AdamOptimizer> adam_registration{"Adam"};
const Registration<AdamWOptimizer> adamw_registration{"AdamW"};

}  // namespace

Adam::Adam(const AdamOptions& options) : Optimizer(std::make_shared<AdamOptimizer>(options)) {}
AdamW::AdamW(const AdamWOptions& options) : Optimizer(std::make_shared<AdamWOptimizer>(options)) {}

}  // namespace kerata
