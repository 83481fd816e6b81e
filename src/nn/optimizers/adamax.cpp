#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class AdamaxOptimizer : public OptimizerImpl {
 public:
  explicit AdamaxOptimizer(const AdamaxOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("beta_1", options_.beta_1);
    fields("beta_2", options_.beta_2);
    describe_epsilon(fields, options_.epsilon);
  }

  void check_options() const override {
    expect_below_one("beta_1", options_.beta_1);
    expect_below_one("beta_2", options_.beta_2);
    expect_at_least("epsilon", options_.epsilon, 0);
  }

  SlotGroups slots() const override { return {{Slot{"momentum"}, Slot{"norm"}}}; }

  Update begin_step(const Tensor& rate, const Tensor& step) const override {
    const Tensor corrected_rate = rate / (1 - power(options_.beta_1, step));
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      const Tensor momentum = update_average(slots[0], gradient, options_.beta_1);
      const Tensor norm = store(slots[1], maximum(slots[1] * options_.beta_2, abs(gradient)));
      return weight - momentum * corrected_rate / (norm + options_.epsilon);
    };
  }

  AdamaxOptions options_;
};

const Registration<AdamaxOptimizer> adamax_registration{"Adamax"};

}  // namespace

Adamax::Adamax(const AdamaxOptions& options) : Optimizer(std::make_shared<AdamaxOptimizer>(options)) {}

}  // namespace kerata
