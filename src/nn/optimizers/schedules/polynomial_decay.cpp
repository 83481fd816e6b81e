#include "kerata/schedules.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class PolynomialSchedule : public ScheduleImpl {
 public:
  PolynomialSchedule() = default;
  PolynomialSchedule(double initial_rate, double decay_steps, const PolynomialDecayOptions& options)
      : initial_rate_(initial_rate), decay_steps_(decay_steps), options_(options) {}

  void describe(Fields& fields) override {
    fields("initial_learning_rate", initial_rate_);
    fields("decay_steps", decay_steps_);
    fields("end_learning_rate", options_.end_learning_rate);
    fields("power", options_.power);
    fields("cycle", options_.cycle);
    fields.ignored("name");
  }

  void check() const override {
    expect_at_least("initial_learning_rate", initial_rate_, 0);
    expect_positive("decay_steps", decay_steps_);
    expect_at_least("end_learning_rate", options_.end_learning_rate, 0);
    expect_at_least("power", options_.power, 0);
  }

  Tensor call(const Tensor& step) const override {
    const Tensor length = options_.cycle ? decay_steps_ * maximum(ceil(step / decay_steps_), 1) : decay_steps_;
    const Tensor share_left = power(maximum(length - step, 0) / length, options_.power);
    return (initial_rate_ - options_.end_learning_rate) * share_left + options_.end_learning_rate;
  }

 private:
  double initial_rate_ = 0, decay_steps_ = 0;
  PolynomialDecayOptions options_;
};

const Registration<PolynomialSchedule> polynomial_decay_registration{"PolynomialDecay"};

}  // namespace

PolynomialDecay::PolynomialDecay(double initial_learning_rate, double decay_steps,
                                 const PolynomialDecayOptions& options)
    : Schedule(std::make_shared<PolynomialSchedule>(initial_learning_rate, decay_steps, options)) {}

}  // namespace kerata
