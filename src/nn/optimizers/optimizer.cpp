#include "kerata/optimizer.h"

#include <span>

#include "kerata/function.h"
#include "kerata/schedules.h"
#include "nn/norm_scale.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

Variable filled_variable(std::string name, const Shape& shape, double value, DType dtype = DType::Float32) {
  return {shape, dtype, [=] { return Array::full(shape, value, dtype); }, std::move(name)};
}

// Scales the gradients so that the norm of them all is at most `limit`.
void clip_joint_norm(std::span<Tensor> gradients, double limit) {
  Tensor largest = 0.0, squared_norm = 0.0;
  for (const Tensor& gradient : gradients) largest = maximum(largest, max(abs(gradient)));
  const Tensor scale = scale_for_norm(largest);
  for (const Tensor& gradient : gradients) squared_norm = squared_norm + sum(square(gradient * scale));
  const Tensor factor = limit / maximum(sqrt(squared_norm), limit * scale);
  for (Tensor& gradient : gradients) gradient = gradient * scale * factor;
}

}  // namespace

void OptimizerImpl::start_at(const LearningRate& rate) {
  initial_rate_ = rate;
  iterations_ = filled_variable("iteration", {}, 0, DType::Int32);
  rate_ = rate.schedule ? Variable() : filled_variable("learning_rate", {}, rate.value);
}

void OptimizerImpl::describe_learning_rate(Fields& fields) {
  if (!fields.reading()) {
    Config rate = rate_.defined() ? Config(rate_.to_array().item()) : to_config(initial_rate_.schedule);
    fields("learning_rate", rate);
    return;
  }
  Config given;
  double decay = 0;
  fields("lr", given);  // Until Keras 2.2.
  fields("learning_rate", given);
  fields("decay", decay);
  try {
    LearningRate rate = initial_rate_;
    if (given.is_object()) {
      from_config(given, rate.schedule);
    } else if (!given.is_null()) {
      rate.value = given.as_number();
    }
    // Keras 2's `decay` is this schedule.
    if (decay != 0 && rate.schedule) reject("a schedule cannot be combined with decay");
    start_at(decay == 0 ? rate : InverseTimeDecay(rate.value, 1, decay));
  } catch (const InputError& error) {
    fields.refuse(fmt::format("learning_rate: {}", error.what()));
  }
}

void OptimizerImpl::describe(Fields& fields) {
  describe_options(fields);
  describe_learning_rate(fields);
  fields("weight_decay", weight_decay_);
  fields("clipnorm", clipnorm_);
  fields("global_clipnorm", global_clipnorm_);
  fields("clipvalue", clipvalue_);
  fields.unless("use_ema", use_ema_, false);
  if (fields.reading() || use_ema_) fields("ema_momentum", ema_momentum_);
  fields.unless("ema_overwrite_frequency", ema_overwrite_frequency_, {});
  fields.unless("gradient_accumulation_steps", accumulation_steps_, {});
  // The loss is scaled only to keep float16 gradients in range, and is scaled back.
  for (const char* key : {"name", "loss_scale_factor", "jit_compile", "is_legacy_optimizer"}) {
    fields.ignored(key);
  }
}

void OptimizerImpl::check() const {
  expect_at_least("learning_rate", initial_rate_.value, 0);
  expect_at_least("weight_decay", weight_decay_.value_or(0), 0);
  expect_at_least("clipnorm", clipnorm_.value_or(0), 0);
  expect_at_least("clipvalue", clipvalue_.value_or(0), 0);
  expect_at_least("global_clipnorm", global_clipnorm_.value_or(0), 0);
  if (clipnorm_.has_value() + clipvalue_.has_value() + global_clipnorm_.has_value() > 1) {
    reject("only one of clipnorm, clipvalue and global_clipnorm may be set");
  }
  if (use_ema_) {
    expect_fraction("ema_momentum", ema_momentum_);
    expect_at_least("ema_overwrite_frequency", ema_overwrite_frequency_.value_or(1), 1);
  }
  expect_at_least("gradient_accumulation_steps", accumulation_steps_.value_or(2), 2);
  check_options();
}

Tensor OptimizerImpl::learning_rate() const {
  return rate_.defined() ? rate_.value() : initial_rate_.schedule.impl().call(cast(iterations_, DType::Float32));
}

// As in Keras, a limit of 0 is no limit.
Tensors OptimizerImpl::clipped(Tensors gradients) const {
  if (clipvalue_ > 0) {
    for (Tensor& gradient : gradients) gradient = clip(gradient, -*clipvalue_, *clipvalue_);
  } else if (clipnorm_ > 0) {
    for (Tensor& gradient : gradients) clip_joint_norm({&gradient, 1}, *clipnorm_);
  } else if (global_clipnorm_ > 0) {
    clip_joint_norm(gradients, *global_clipnorm_);
  }
  return gradients;
}

const OptimizerImpl::WeightState& OptimizerImpl::state_of(const Weight& weight) {
  const auto [entry, is_new] = states_.try_emplace(&weight.state());
  WeightState& state = entry->second;
  if (!is_new) return state;
  weights_.push_back(weight);
  const auto make = [&](const Slot& slot) {
    std::string name = weight.name() + "/" + slot.name;
    if (!slot.starts_as_weight) {
      return filled_variable(std::move(name), slot.shape.value_or(weight.shape()), slot.initial_value);
    }
    const PausedTrace untraced;
    return Variable(weight.to_array(), std::move(name));
  };
  if (use_ema_) state.average = make({.name = "average", .starts_as_weight = true});
  if (accumulation_steps_) state.accumulator = make({.name = "gradient_accumulator"});
  for (const std::vector<Slot>& group : slots_for(weight)) {
    for (const Slot& slot : group) state.slots.push_back(make(slot));
  }
  return state;
}

Tensor OptimizerImpl::updates_done() const {
  return accumulation_steps_ ? floor_divide(iterations_, *accumulation_steps_) : iterations_.value();
}

Tensors OptimizerImpl::updated(const Weights& weights, Tensors gradients) {
  gradients = clipped(std::move(gradients));
  const Tensor rate = learning_rate();
  const Update update = begin_step(rate, cast(updates_done() + 1, DType::Float32));
  Tensors values;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    Tensor value = weights[i].value();
    if (const double decay = weight_decay_for(weights[i]); decay > 0) value = value - value * (rate * decay);
    values.push_back(update(value, gradients[i], state_of(weights[i]).slots));
  }
  return values;
}

// Every step computes an update from the mean gradient so far, and all but the last of a group take it back.
Tensors OptimizerImpl::updated_when_due(const Weights& weights, Tensors gradients) {
  const std::int64_t steps = accumulation_steps_.value();
  const Tensor is_due = mod(iterations_ + 1, steps) == 0;
  Variables kept = own_variables();
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const WeightState& state = state_of(weights[i]);
    const Tensor total = gradients[i] + state.accumulator;
    state.accumulator.assign(where(is_due, 0, total));
    gradients[i] = total / steps;
    kept.insert(kept.end(), state.slots.begin(), state.slots.end());
  }
  const Tensors before(kept.begin(), kept.end());
  Tensors values = updated(weights, std::move(gradients));
  for (std::size_t i = 0; i < kept.size(); ++i) kept[i].assign(where(is_due, kept[i], before[i]));
  for (std::size_t i = 0; i < weights.size(); ++i) values[i] = where(is_due, values[i], weights[i]);
  return values;
}

// Moves the weight's average on, and gives `value` back unless it is time to overwrite that.
Tensor OptimizerImpl::averaged(const Weight& weight, const Tensor& value) {
  const Variable& average = state_of(weight).average;
  const Tensor momentum = where(updates_done() == 0, 0.0, ema_momentum_);
  average.assign(momentum * average + (1 - momentum) * value);
  if (!ema_overwrite_frequency_) return value;
  return where(mod(updates_done() + 1, *ema_overwrite_frequency_) == 0, average, value);
}

void Optimizer::build(const Weights& weights) const {
  for (const Weight& weight : weights) impl().state_of(weight);
}

void Optimizer::apply(const Tensors& gradients, const Weights& weights) const {
  if (gradients.size() != weights.size()) {
    reject("expected a gradient for each of {} weights, found {}", weights.size(), gradients.size());
  }
  Tensors summed;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (gradients[i].shape() != weights[i].shape()) {
      reject("expected a gradient of shape {} for '{}', found {}", weights[i].shape(), weights[i].name(),
             gradients[i].shape());
    }
    summed.push_back(all_reduce(gradients[i]));
  }

  OptimizerImpl& self = impl();
  const Tensors values = self.accumulation_steps_ ? self.updated_when_due(weights, std::move(summed))
                                                  : self.updated(weights, std::move(summed));
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const Weight& weight = weights[i];
    const Tensor value = self.use_ema_ ? self.averaged(weight, values[i]) : values[i];
    weight.assign(weight.constraint() ? weight.constraint().impl().call(value) : value);
  }
  self.iterations_.assign(self.iterations_ + 1);
}

void Optimizer::finalize_variable_values(const Weights& weights) const {
  if (!uses_ema() || iterations().to_array().item() == 0) return;
  for (const Weight& weight : weights) weight.assign(impl().state_of(weight).average);
}

bool Optimizer::uses_ema() const { return impl().use_ema_; }

const Variable& Optimizer::iterations() const { return impl().iterations_; }

double Optimizer::learning_rate() const { return impl().learning_rate().item(); }

void Optimizer::set_learning_rate(double rate) const {
  if (!impl().rate_.defined()) reject("the learning rate follows a schedule; give the optimizer a number to set it");
  expect_at_least("learning_rate", rate, 0);
  impl().rate_.assign(Array::scalar(rate));
}

Variables Optimizer::variables() const { return variables(impl().weights_); }

Variables Optimizer::variables(const Weights& weights) const {
  OptimizerImpl& self = impl();
  Variables all{self.iterations_};
  if (self.rate_.defined()) all.push_back(self.rate_);
  std::vector<Variables> groups(2);
  for (const Weight& weight : weights) {
    const OptimizerImpl::WeightState& state = self.state_of(weight);
    if (state.average.defined()) groups[0].push_back(state.average);
    if (state.accumulator.defined()) groups[1].push_back(state.accumulator);
    const OptimizerImpl::SlotGroups own = self.slots_for(weight);
    groups.resize(2 + own.size());
    auto slot = state.slots.begin();
    for (std::size_t group = 0; group < own.size(); ++group) {
      for (std::size_t i = 0; i < own[group].size(); ++i) groups[2 + group].push_back(*slot++);
    }
  }
  for (const Variables& group : groups) all.insert(all.end(), group.begin(), group.end());
  for (const Variable& variable : self.own_variables()) all.push_back(variable);
  return all;
}

}  // namespace kerata
