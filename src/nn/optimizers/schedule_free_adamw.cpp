#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class ScheduleFreeAdamWOptimizer : public OptimizerImpl {
 public:
  explicit ScheduleFreeAdamWOptimizer(const ScheduleFreeAdamWOptions& options = {})
      : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("beta_1", options_.beta_1);
    fields("beta_2", options_.beta_2);
    fields("epsilon", options_.epsilon);
    fields("warmup_steps", options_.warmup_steps);
  }

  void check_options() const override {
    expect_positive("beta_1", options_.beta_1);
    expect_below_one("beta_1", options_.beta_1);
    expect_below_one("beta_2", options_.beta_2);
    expect_at_least("epsilon", options_.epsilon, 0);
    expect_at_least("warmup_steps", options_.warmup_steps, 0);
  }

  SlotGroups slots() const override { return {{Slot{.name = "momentum", .starts_as_weight = true}, Slot{"velocity"}}}; }

  // The weight lies between the iterate, which Keras calls the momentum, and the mean of all iterates so far.
  Update begin_step(const Tensor& rate, const Tensor& step) const override {
    const Tensor warm_rate = options_.warmup_steps > 0 ? rate * minimum(step / options_.warmup_steps, 1) : rate;
    const Tensor velocity_bias = 1 - power(options_.beta_2, step);
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      const double beta = options_.beta_1;
      const Tensor earlier_mean = (weight - (1 - beta) * slots[0]) / beta;
      const Tensor velocity = update_average(slots[1], square(gradient), options_.beta_2) / velocity_bias;
      const Tensor iterate = store(slots[0], slots[0] - warm_rate * gradient / (sqrt(velocity) + options_.epsilon));
      return (1 - beta) * iterate + beta * (earlier_mean + (iterate - earlier_mean) / step);
    };
  }

  ScheduleFreeAdamWOptions options_;
};

const Registration<ScheduleFreeAdamWOptimizer> schedule_free_adamw_registration{"ScheduleFreeAdamW"};

}  // namespace

ScheduleFreeAdamW::ScheduleFreeAdamW(const ScheduleFreeAdamWOptions& options)
    : Optimizer(std::make_shared<ScheduleFreeAdamWOptimizer>(options)) {}

}  // namespace kerata
