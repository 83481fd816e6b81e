#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerata/weight.h"

namespace kerata {

class ScheduleImpl : public Component {
 public:
  using Family = ScheduleImpl;
  static constexpr std::string_view kNoun = "learning-rate schedule", kModule = "keras.optimizers.schedules";

  /// The learning rate after `step` updates. Both are float32 scalars.
  virtual Tensor call(const Tensor& step) const = 0;
};

using Schedule = Handle<ScheduleImpl>;

/// A number or a schedule.
struct LearningRate {
  LearningRate(double value) : value(value) {}
  template <std::derived_from<Schedule> Derived>
  LearningRate(Derived schedule) : schedule(std::move(schedule)) {}

  double value = 0;
  Schedule schedule;
};

class OptimizerImpl : public Component {
 public:
  using Family = OptimizerImpl;
  static constexpr std::string_view kNoun = "optimizer", kModule = "keras.optimizers";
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

  /// The int32 count of updates.
  const Variable& iterations() const;
  double learning_rate() const;
  /// Compiles nothing. Throws if a schedule sets the rate.
  void set_learning_rate(double rate) const;
  /// All the state, in the order of Keras's `optimizer.variables`.
  Variables variables() const;
};

}  // namespace kerata
