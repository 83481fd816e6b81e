#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class RmspropOptimizer : public OptimizerImpl {
 public:
  explicit RmspropOptimizer(const RMSpropOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("rho", options_.rho);
    fields("momentum", options_.momentum);
    describe_epsilon(fields, options_.epsilon);
    fields("centered", options_.centered);
  }

  void check_options() const override {
    expect_fraction("rho", options_.rho);
    expect_fraction("momentum", options_.momentum);
    expect_positive("epsilon", options_.epsilon);
  }

  SlotGroups slots() const override {
    SlotGroups groups{{Slot{"velocity"}}};
    if (options_.momentum > 0) groups.push_back({Slot{"momentum"}});
    if (options_.centered) groups.push_back({Slot{"average_gradient"}});
    return groups;
  }

  Update begin_step(const Tensor& rate, const Tensor& /*step*/) const override {
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      Tensor variance = update_average(slots[0], square(gradient), options_.rho);
      if (options_.centered) variance = variance - square(update_average(slots.back(), gradient, options_.rho));
      const Tensor descent = gradient * rate / sqrt(variance + options_.epsilon);
      return weight - (options_.momentum > 0 ? store(slots[1], slots[1] * options_.momentum + descent) : descent);
    };
  }

  RMSpropOptions options_;
};

const Registration<RmspropOptimizer> rmsprop_registration{"RMSprop"};

}  // namespace

RMSprop::RMSprop(const RMSpropOptions& options) : Optimizer(std::make_shared<RmspropOptimizer>(options)) {}

}  // namespace kerata
