#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class AdagradOptimizer : public OptimizerImpl {
 public:
  explicit AdagradOptimizer(const AdagradOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("initial_accumulator_value", options_.initial_accumulator_value);
    describe_epsilon(fields, options_.epsilon);
  }

  void check_options() const override {
    expect_at_least("initial_accumulator_value", options_.initial_accumulator_value, 0);
    expect_at_least("epsilon", options_.epsilon, 0);
  }

  SlotGroups slots() const override { return {{Slot{"accumulator", options_.initial_accumulator_value}}}; }

  Update begin_step(const Tensor& rate, const Tensor& /*step*/) const override {
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      const Tensor squares = store(slots[0], slots[0] + square(gradient));
      return weight - gradient * rate / sqrt(squares + options_.epsilon);
    };
  }

  AdagradOptions options_;
};

const Registration<AdagradOptimizer> adagrad_registration{"Adagrad"};

}  // namespace

Adagrad::Adagrad(const AdagradOptions& options) : Optimizer(std::make_shared<AdagradOptimizer>(options)) {}

}  // namespace kerata
