#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class AdadeltaOptimizer : public OptimizerImpl {
 public:
  explicit AdadeltaOptimizer(const AdadeltaOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("rho", options_.rho);
    describe_epsilon(fields, options_.epsilon);
  }

  void check_options() const override {
    expect_fraction("rho", options_.rho);
    expect_positive("epsilon", options_.epsilon);
  }

  SlotGroups slots() const override { return {{Slot{"accumulated_grad"}, Slot{"accumulated_delta_var"}}}; }

  Update begin_step(const Tensor& rate, const Tensor& /*step*/) const override {
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      const Tensor mean_square = update_average(slots[0], square(gradient), options_.rho);
      const Tensor descent = sqrt(slots[1] + options_.epsilon) * gradient / sqrt(mean_square + options_.epsilon);
      update_average(slots[1], square(descent), options_.rho);
      return weight - descent * rate;
    };
  }

  AdadeltaOptions options_;
};

const Registration<AdadeltaOptimizer> adadelta_registration{"Adadelta"};

}  // namespace

Adadelta::Adadelta(const AdadeltaOptions& options) : Optimizer(std::make_shared<AdadeltaOptimizer>(options)) {}

}  // namespace kerata
