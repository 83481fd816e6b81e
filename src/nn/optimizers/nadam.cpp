#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class NadamOptimizer : public OptimizerImpl {
 public:
  explicit NadamOptimizer(const NadamOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("beta_1", options_.beta_1);
    fields("beta_2", options_.beta_2);
    describe_epsilon(fields, options_.epsilon);
    // Keras 2 writes the speed of its momentum schedule under either key. Keras 3 has no such option.
    for (const char* key : {"schedule_decay", "decay"}) {
      const std::optional<Config> speed = fields.take(key);
      if (speed && !(speed->is_number() && static_cast<float>(speed->as_number()) == 0.004F)) {
        fields.refuse(fmt::format("{}: only the default of 0.004 is supported, found {}", key, speed->dump()));
      }
    }
  }

  void check_options() const override {
    expect_below_one("beta_1", options_.beta_1);
    expect_below_one("beta_2", options_.beta_2);
    expect_at_least("epsilon", options_.epsilon, 0);
  }

  SlotGroups slots() const override { return {{Slot{"momentum"}, Slot{"velocity"}}}; }
  Variables own_variables() const override { return {momentum_product_}; }

  Update begin_step(const Tensor& rate, const Tensor& step) const override {
    const auto momentum_at = [&](const Tensor& t) { return options_.beta_1 * (1 - 0.5 * power(0.96, t)); };
    const Tensor now = momentum_at(step), next = momentum_at(step + 1);
    const Tensor product = store(momentum_product_, momentum_product_ * now);
    const Tensor momentum_rate = rate * next / (1 - product * next), gradient_rate = rate * (1 - now) / (1 - product);
    const Tensor correction = 1 / (1 - power(options_.beta_2, step));
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      const Tensor momentum = update_average(slots[0], gradient, options_.beta_1);
      const Tensor velocity = update_average(slots[1], square(gradient), options_.beta_2);
      return weight -
             (momentum * momentum_rate + gradient * gradient_rate) / (sqrt(velocity * correction) + options_.epsilon);
    };
  }

  NadamOptions options_;
  Variable momentum_product_{Array::scalar(1), "momentum_product"};
};

const Registration<NadamOptimizer> nadam_registration{"Nadam"};

}  // namespace

Nadam::Nadam(const NadamOptions& options) : Optimizer(std::make_shared<NadamOptimizer>(options)) {}

}  // namespace kerata
