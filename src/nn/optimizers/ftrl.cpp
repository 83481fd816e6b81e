#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class FtrlOptimizer : public OptimizerImpl {
 public:
  explicit FtrlOptimizer(const FtrlOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("learning_rate_power", options_.learning_rate_power);
    fields("initial_accumulator_value", options_.initial_accumulator_value);
    fields("l1_regularization_strength", options_.l1_regularization_strength);
    fields("l2_regularization_strength", options_.l2_regularization_strength);
    fields("l2_shrinkage_regularization_strength", options_.l2_shrinkage_regularization_strength);
    fields("beta", options_.beta);
  }

  void check_options() const override {
    if (!(options_.learning_rate_power <= 0)) {
      reject("learning_rate_power must be at most 0, found {}", options_.learning_rate_power);
    }
    expect_at_least("initial_accumulator_value", options_.initial_accumulator_value, 0);
    expect_at_least("l1_regularization_strength", options_.l1_regularization_strength, 0);
    expect_at_least("l2_regularization_strength", options_.l2_regularization_strength, 0);
    expect_at_least("l2_shrinkage_regularization_strength", options_.l2_shrinkage_regularization_strength, 0);
    expect_at_least("beta", options_.beta, 0);
  }

  SlotGroups slots() const override {
    return {{Slot{"accumulator", options_.initial_accumulator_value}, Slot{"linear"}}};
  }

  Update begin_step(const Tensor& rate, const Tensor& /*step*/) const override {
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      const Tensor before = power(slots[0], -options_.learning_rate_power);
      const Tensor after = power(store(slots[0], slots[0] + square(gradient)), -options_.learning_rate_power);
      const Tensor shrunk = gradient + 2 * options_.l2_shrinkage_regularization_strength * weight;
      const Tensor linear = store(slots[1], slots[1] + (shrunk - (after - before) / rate * weight));
      const Tensor quadratic = (after + options_.beta) / rate + 2 * options_.l2_regularization_strength;
      const double l1 = options_.l1_regularization_strength;
      return (clip(linear, -l1, l1) - linear) / quadratic;
    };
  }

  FtrlOptions options_;
};

const Registration<FtrlOptimizer> ftrl_registration{"Ftrl"};

}  // namespace

Ftrl::Ftrl(const FtrlOptions& options) : Optimizer(std::make_shared<FtrlOptimizer>(options)) {}

}  // namespace kerata
