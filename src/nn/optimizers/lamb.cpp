#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class LambOptimizer : public OptimizerImpl {
 public:
  explicit LambOptimizer(const LambOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("beta_1", options_.beta_1);
    fields("beta_2", options_.beta_2);
    fields("epsilon", options_.epsilon);
  }

  void check_options() const override {
    expect_below_one("beta_1", options_.beta_1);
    expect_below_one("beta_2", options_.beta_2);
    expect_at_least("epsilon", options_.epsilon, 0);
  }

  SlotGroups slots() const override { return {{Slot{"momentum"}, Slot{"velocity"}}}; }

  Update begin_step(const Tensor& rate, const Tensor& step) const override {
    const Tensor momentum_bias = 1 - power(options_.beta_1, step), velocity_bias = 1 - power(options_.beta_2, step);
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      const Tensor momentum = update_average(slots[0], gradient, options_.beta_1) / momentum_bias;
      const Tensor velocity = update_average(slots[1], square(gradient), options_.beta_2) / velocity_bias;
      const Tensor direction = momentum / (sqrt(velocity) + options_.epsilon);
      const Tensor size = sqrt(sum(square(weight))), length = sqrt(sum(square(direction)));
      return weight - direction * (rate * where((size > 0) & (length > 0), size / length, 1));
    };
  }

  LambOptions options_;
};

const Registration<LambOptimizer> lamb_registration{"Lamb"};

}  // namespace

Lamb::Lamb(const LambOptions& options) : Optimizer(std::make_shared<LambOptimizer>(options)) {}

}  // namespace kerata
