#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class LionOptimizer : public OptimizerImpl {
 public:
  explicit LionOptimizer(const LionOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("beta_1", options_.beta_1);
    fields("beta_2", options_.beta_2);
  }

  void check_options() const override {
    expect_positive("beta_1", options_.beta_1);
    expect_fraction("beta_1", options_.beta_1);
    expect_fraction("beta_2", options_.beta_2);
  }

  SlotGroups slots() const override { return {{Slot{"momentum"}}}; }

  Update begin_step(const Tensor& rate, const Tensor& /*step*/) const override {
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      const Tensor direction = sign(slots[0] * options_.beta_1 + gradient * (1 - options_.beta_1));
      update_average(slots[0], gradient, options_.beta_2);
      return weight - rate * direction;
    };
  }

  LionOptions options_;
};

const Registration<LionOptimizer> lion_registration{"Lion"};

}  // namespace

Lion::Lion(const LionOptions& options) : Optimizer(std::make_shared<LionOptimizer>(options)) {}

}  // namespace kerata
