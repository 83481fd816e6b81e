#include <cmath>
#include <numbers>

#include "kerata/schedules.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

// From 1 down to 0, as `done` goes from 0 to 1.
Tensor half_cosine(const Tensor& done) { return 0.5 * (1 + cos(std::numbers::pi * done)); }

class CosineSchedule : public ScheduleImpl {
 public:
  CosineSchedule() = default;
  CosineSchedule(double initial_rate, double decay_steps, const CosineDecayOptions& options)
      : initial_rate_(initial_rate),
        decay_steps_(decay_steps),
        alpha_(options.alpha),
        warmup_steps_(options.warmup_steps),
        warmup_target_(options.warmup_target) {}

  void describe(Fields& fields) override {
    fields("initial_learning_rate", initial_rate_);
    fields("decay_steps", decay_steps_);
    fields("alpha", alpha_);
    fields("warmup_target", warmup_target_);
    fields("warmup_steps", warmup_steps_);
    fields.ignored("name");
  }

  void check() const override {
    expect_at_least("initial_learning_rate", initial_rate_, 0);
    expect_positive("decay_steps", decay_steps_);
    expect_at_least("alpha", alpha_, 0);
    expect_at_least("warmup_target", warmup_target_.value_or(0), 0);
    expect_at_least("warmup_steps", warmup_steps_, 0);
  }

  Tensor call(const Tensor& step) const override {
    if (!warmup_target_) return decayed(initial_rate_, step);
    const Tensor warming = initial_rate_ + (*warmup_target_ - initial_rate_) * step / warmup_steps_;
    return where(step < warmup_steps_, warming, decayed(*warmup_target_, step - warmup_steps_));
  }

 private:
  Tensor decayed(double rate, const Tensor& step) const {
    return rate * ((1 - alpha_) * half_cosine(minimum(step, decay_steps_) / decay_steps_) + alpha_);
  }

  double initial_rate_ = 0, decay_steps_ = 0, alpha_ = 0, warmup_steps_ = 0;
  std::optional<double> warmup_target_;
};

class CosineRestartsSchedule : public ScheduleImpl {
 public:
  CosineRestartsSchedule() = default;
  CosineRestartsSchedule(double initial_rate, double first_steps, const CosineDecayRestartsOptions& options)
      : initial_rate_(initial_rate), first_steps_(first_steps), options_(options) {}

  void describe(Fields& fields) override {
    fields("initial_learning_rate", initial_rate_);
    fields("first_decay_steps", first_steps_);
    fields("t_mul", options_.t_mul);
    fields("m_mul", options_.m_mul);
    fields("alpha", options_.alpha);
    fields.ignored("name");
  }

  void check() const override {
    expect_at_least("initial_learning_rate", initial_rate_, 0);
    expect_positive("first_decay_steps", first_steps_);
    expect_positive("t_mul", options_.t_mul);
    expect_at_least("m_mul", options_.m_mul, 0);
    expect_at_least("alpha", options_.alpha, 0);
  }

  // Time is counted in first periods. The periods' lengths are a geometric series.
  Tensor call(const Tensor& step) const override {
    const double growth = options_.t_mul;
    const Tensor time = step / first_steps_;
    // The small lead keeps rounding from putting a period's first step at the end of the one before.
    const Tensor ahead = (step * (1 + 1e-6) + 0.01) / first_steps_;
    const Tensor restarts = floor(growth == 1 ? ahead : log1p(ahead * (growth - 1)) / std::log(growth));
    const Tensor length = power(growth, restarts);
    const Tensor start = growth == 1 ? restarts : (length - 1) / (growth - 1);
    const Tensor height = power(options_.m_mul, restarts) * half_cosine((time - start) / length);
    return initial_rate_ * ((1 - options_.alpha) * height + options_.alpha);
  }

 private:
  double initial_rate_ = 0, first_steps_ = 0;
  CosineDecayRestartsOptions options_;
};

const Registration<CosineSchedule> cosine_decay_registration{"CosineDecay"};
const Registration<CosineRestartsSchedule> cosine_restarts_registration{"CosineDecayRestarts"};

}  // namespace

CosineDecay::CosineDecay(double initial_learning_rate, double decay_steps, const CosineDecayOptions& options)
    : Schedule(std::make_shared<CosineSchedule>(initial_learning_rate, decay_steps, options)) {}

CosineDecayRestarts::CosineDecayRestarts(double initial_learning_rate, double first_decay_steps,
                                         const CosineDecayRestartsOptions& options)
    : Schedule(std::make_shared<CosineRestartsSchedule>(initial_learning_rate, first_decay_steps, options)) {}

}  // namespace kerata
