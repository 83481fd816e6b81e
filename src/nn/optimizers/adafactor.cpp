#include "kerata/optimizers.h"
#include "nn/optimizers/formulas.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

Tensor root_mean_square(const Tensor& x) { return sqrt(mean(square(x))); }

class AdafactorOptimizer : public OptimizerImpl {
 public:
  explicit AdafactorOptimizer(const AdafactorOptions& options = {}) : OptimizerImpl(options), options_(options) {}

 private:
  void describe_options(Fields& fields) override {
    fields("beta_2_decay", options_.beta_2_decay);
    fields("epsilon_1", options_.epsilon_1);
    fields("epsilon_2", options_.epsilon_2);
    fields("clip_threshold", options_.clip_threshold);
    fields("relative_step", options_.relative_step);
  }

  void check_options() const override {
    expect_at_least("epsilon_1", options_.epsilon_1, 0);
    expect_at_least("epsilon_2", options_.epsilon_2, 0);
    expect_positive("clip_threshold", options_.clip_threshold);
    if (!(options_.beta_2_decay <= 0)) reject("beta_2_decay must be at most 0, found {}", options_.beta_2_decay);
  }

  // For a vector, Keras keeps two scalars that it never reads.
  SlotGroups slots_for(const Weight& weight) const override {
    const Shape& shape = weight.shape();
    const bool is_factored = shape.rank() >= 2;
    return {{Slot{.name = "rows", .shape = is_factored ? shape.slice(0, -1) : Shape()},
             Slot{.name = "columns", .shape = is_factored ? shape.slice(0, -2) + Shape{shape[-1]} : Shape()},
             Slot{"velocity"}}};
  }

  Update begin_step(const Tensor& rate, const Tensor& step) const override {
    const Tensor relative_rate = minimum(rate, rsqrt(step)), decay = 1 - power(step, options_.beta_2_decay);
    return [=, this](const Tensor& weight, const Tensor& gradient, const Variables& slots) {
      const auto average = [&](const Variable& slot, const Tensor& x) {
        return store(slot, decay * slot + (1 - decay) * x);
      };
      const Tensor squares = square(gradient) + options_.epsilon_1;
      Tensor velocity;
      if (weight.rank() >= 2) {
        const Tensor rows = average(slots[0], mean(squares, -1)), columns = average(slots[1], mean(squares, -2));
        velocity = store(slots[2], expand_dims(rows / mean(rows, -1, true), -1) * expand_dims(columns, -2));
      } else {
        velocity = average(slots[2], squares);
      }
      const Tensor direction = gradient / sqrt(velocity);
      const Tensor length = maximum(root_mean_square(weight), options_.epsilon_2) * relative_rate;
      return weight - direction * (length / maximum(root_mean_square(direction) / options_.clip_threshold, 1));
    };
  }

  AdafactorOptions options_;
};

const Registration<AdafactorOptimizer> adafactor_registration{"Adafactor"};

}  // namespace

Adafactor::Adafactor(const AdafactorOptions& options) : Optimizer(std::make_shared<AdafactorOptimizer>(options)) {}

}  // namespace kerata
