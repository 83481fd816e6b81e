#include "kerata/schedules.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

// A rate that falls by `decay_rate`, in a way that a subclass gives, over each period of `decay_steps`.
class RateDecaySchedule : public ScheduleImpl {
 public:
  RateDecaySchedule() = default;
  RateDecaySchedule(double initial_rate, double decay_steps, double decay_rate, const StaircaseOptions& options)
      : initial_rate_(initial_rate),
        decay_steps_(decay_steps),
        decay_rate_(decay_rate),
        staircase_(options.staircase) {}

  void describe(Fields& fields) override {
    fields("initial_learning_rate", initial_rate_);
    fields("decay_steps", decay_steps_);
    fields("decay_rate", decay_rate_);
    fields("staircase", staircase_);
    fields.ignored("name");
  }

  void check() const override {
    expect_at_least("initial_learning_rate", initial_rate_, 0);
    expect_positive("decay_steps", decay_steps_);
    expect_at_least("decay_rate", decay_rate_, 0);
  }

  Tensor call(const Tensor& step) const final {
    const Tensor periods = step / decay_steps_;
    return initial_rate_ * share_left(decay_rate_, staircase_ ? floor(periods) : periods);
  }

 private:
  virtual Tensor share_left(double decay_rate, const Tensor& periods) const = 0;

  double initial_rate_ = 0, decay_steps_ = 0, decay_rate_ = 0;
  bool staircase_ = false;
};

struct ExponentialSchedule : RateDecaySchedule {
  using RateDecaySchedule::RateDecaySchedule;
  Tensor share_left(double decay_rate, const Tensor& periods) const override { return power(decay_rate, periods); }
};

struct InverseTimeSchedule : RateDecaySchedule {
  using RateDecaySchedule::RateDecaySchedule;
  Tensor share_left(double decay_rate, const Tensor& periods) const override { return 1 / (1 + decay_rate * periods); }
};

const Registration<ExponentialSchedule> exponential_decay_registration{"ExponentialDecay"};
const Registration<InverseTimeSchedule> inverse_time_decay_registration{"InverseTimeDecay"};

}  // namespace

ExponentialDecay::ExponentialDecay(double initial_learning_rate, double decay_steps, double decay_rate,
                                   const StaircaseOptions& options)
    : Schedule(std::make_shared<ExponentialSchedule>(initial_learning_rate, decay_steps, decay_rate, options)) {}

InverseTimeDecay::InverseTimeDecay(double initial_learning_rate, double decay_steps, double decay_rate,
                                   const StaircaseOptions& options)
    : Schedule(std::make_shared<InverseTimeSchedule>(initial_learning_rate, decay_steps, decay_rate, options)) {}

}  // namespace kerata
