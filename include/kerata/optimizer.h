#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kerata/weight.h"

namespace kerata {

/// What a learning-rate schedule does. To write one, derive from this.
class ScheduleImpl : public Component {
 public:
  using Family = ScheduleImpl;
  static constexpr std::string_view kNoun = "learning-rate schedule", kModule = "keras.optimizers.schedules";

  /// The learning rate after `step` updates. Both are float32 scalars.
  virtual Tensor call(const Tensor& step) const = 0;
};

/// One of the classes in schedules.h.
using Schedule = Handle<ScheduleImpl>;

/// A number or a schedule.
struct LearningRate {
  LearningRate(double value) : value(value) {}
  template <std::derived_from<Schedule> Derived>
  LearningRate(Derived schedule) : schedule(std::move(schedule)) {}

  double value = 0;
  Schedule schedule;
};

/// What all optimizers share: the state, clipping, weight decay and constraints. A subclass adds its formula.
class OptimizerImpl : public Component {
 public:
  using Family = OptimizerImpl;
  static constexpr std::string_view kNoun = "optimizer", kModule = "keras.optimizers";

  void describe(Fields& fields) final;
  void check() const final;

 protected:
  /// State that is kept for each weight.
  struct Slot {
    std::string name;
    double initial_value = 0;
    std::optional<Shape> shape{};   ///< By default the weight's.
    bool starts_as_weight = false;  ///< In place of `initial_value`.
  };
  /// Keras lists the first group's slots for every weight, then the second group's, and so on.
  using SlotGroups = std::vector<std::vector<Slot>>;
  /// Assigns one weight's slots, which come in the order of `slots`, and gives its new value.
  using Update = std::function<Tensor(const Tensor& weight, const Tensor& gradient, const Variables& slots)>;

  template <class Options>
  explicit OptimizerImpl(const Options& options)
      : weight_decay_(options.weight_decay),
        clipnorm_(options.clipnorm),
        clipvalue_(options.clipvalue),
        global_clipnorm_(options.global_clipnorm) {
    if constexpr (requires { options.use_ema; }) {
      use_ema_ = options.use_ema;
      ema_momentum_ = options.ema_momentum;
      ema_overwrite_frequency_ = options.ema_overwrite_frequency;
      accumulation_steps_ = options.gradient_accumulation_steps;
    }
    start_at(options.learning_rate);
  }

  /// Lists the options besides those that all optimizers have.
  virtual void describe_options(Fields& /*fields*/) {}
  /// Throws an `InputError` if those make no sense.
  virtual void check_options() const {}
  /// The state that the formula needs for each weight.
  virtual SlotGroups slots() const { return {}; }
  /// The same, where it depends on the weight. Every weight must have the same number of groups.
  virtual SlotGroups slots_for(const Weight& /*weight*/) const { return slots(); }
  /// The share of a weight that decays, for a learning rate of 1.
  virtual double weight_decay_for(const Weight& /*weight*/) const { return weight_decay_.value_or(0); }
  /// State that belongs to no weight. Keras lists it last.
  virtual Variables own_variables() const { return {}; }
  /// Runs once a step, to work out the scalars that all weights share. `step` is float32, and counts from 1.
  virtual Update begin_step(const Tensor& learning_rate, const Tensor& step) const = 0;

 private:
  friend class Optimizer;

  void start_at(const LearningRate& rate);
  void describe_learning_rate(Fields& fields);
  Tensor learning_rate() const;
  Tensors clipped(Tensors gradients) const;
  struct WeightState {
    Variable average, accumulator;  ///< Each is undefined unless its option is set.
    Variables slots;
  };
  const WeightState& state_of(const Weight& weight);
  Tensor updates_done() const;
  Tensors updated(const Weights& weights, Tensors gradients);
  Tensors updated_when_due(const Weights& weights, Tensors gradients);
  Tensor averaged(const Weight& weight, const Tensor& value);

  std::optional<double> weight_decay_, clipnorm_, clipvalue_, global_clipnorm_;
  bool use_ema_ = false;
  double ema_momentum_ = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency_, accumulation_steps_;
  LearningRate initial_rate_ = 0.0;
  Variable iterations_;
  Variable rate_;  ///< Undefined under a schedule.
  Weights weights_;
  std::map<const Variable::State*, WeightState> states_;
};

/// An optimizer: one of the classes in optimizers.h, or a Keras name. Copies share their state.
class Optimizer : public Handle<OptimizerImpl> {
 public:
  using Handle::Handle;

  /// Makes the state for `weights`, unless it has some for them already.
  void build(const Weights& weights) const;
  /// One step, at once or as a part of a `function`: sums the gradients over the replicas, clips them, decays and
  /// updates the weights, and applies their constraints.
  void apply(const Tensors& gradients, const Weights& weights) const;

  /// With `use_ema`, sets the weights to their moving averages. `fit` ends with this.
  void finalize_variable_values(const Weights& weights) const;
  bool uses_ema() const;

  /// The int32 count of calls of `apply`, also of those that only accumulate gradients.
  const Variable& iterations() const;
  /// That of the next update, also under a schedule.
  double learning_rate() const;
  /// Compiles nothing. Throws if a schedule sets the rate.
  void set_learning_rate(double rate) const;
  /// All the state, in the order of Keras's `optimizer.variables`.
  Variables variables() const;
  /// The same, as if it had been built for just these weights, in this order: what a model's file holds.
  Variables variables(const Weights& weights) const;
};

}  // namespace kerata
