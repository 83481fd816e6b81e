#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class SgdOptimizer : public OptimizerImpl {
 public:
  explicit SgdOptimizer(const SGDOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("momentum", options_.momentum);
    fields("nesterov", options_.nesterov);
  }

  void check_options() const override { expect_fraction("momentum", options_.momentum); }

  SlotGroups slots() const override {
    if (options_.momentum == 0) return {};
    return {{Slot{"momentum"}}};
  }

  Update begin_step(const Tensor& rate, const Tensor& /*step*/) const override {
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      const Tensor descent = gradient * rate;
      if (options_.momentum == 0) return weight - descent;
      const Tensor velocity = store(slots[0], slots[0] * options_.momentum - descent);
      return weight + (options_.nesterov ? velocity * options_.momentum - descent : velocity);
    };
  }

  SGDOptions options_;
};

const Registration<SgdOptimizer> sgd_registration{"SGD"};

}  // namespace

SGD::SGD(const SGDOptions& options) : Optimizer(std::make_shared<SgdOptimizer>(options)) {}

}  // namespace kerata
