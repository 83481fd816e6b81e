#include "kerata/optimizer.h"

#include <span>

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
  fields.fixed("use_ema", false);
  fields.fixed("gradient_accumulation_steps", {});
  // The loss is scaled only to keep float16 gradients in range, and is scaled back.
  for (const char* key :
       {"name", "ema_momentum", "ema_overwrite_frequency", "loss_scale_factor", "jit_compile", "is_legacy_optimizer"}) {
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

const Variables& OptimizerImpl::slots_of(const Weight& weight) {
  const auto [entry, is_new] = slots_.try_emplace(&weight.state());
  if (is_new) {
    weights_.push_back(weight);
    for (const std::vector<Slot>& group : slots()) {
      for (const Slot& slot : group) {
        entry->second.push_back(filled_variable(weight.name() + "/" + slot.name, weight.shape(), slot.initial_value));
      }
    }
  }
  return entry->second;
}

void Optimizer::build(const Weights& weights) const {
  for (const Weight& weight : weights) impl().slots_of(weight);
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
  summed = self.clipped(std::move(summed));
  const Tensor rate = self.learning_rate(), step = self.iterations_.value() + 1;
  const Tensor decay = self.weight_decay_ > 0 ? rate * *self.weight_decay_ : Tensor();
  const OptimizerImpl::Update update = self.begin_step(rate, cast(step, DType::Float32));
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const Weight& weight = weights[i];
    Tensor value = weight.value();
    if (decay.defined()) value = value - value * decay;
    value = update(value, summed[i], self.slots_of(weight));
    weight.assign(weight.constraint() ? weight.constraint().impl().call(value) : value);
  }
  self.iterations_.assign(step);
}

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
  std::size_t first = 0;
  for (const auto& group : self.slots()) {
    for (const Weight& weight : weights) {
      const auto slots = self.slots_of(weight).begin() + first;
      all.insert(all.end(), slots, slots + group.size());
    }
    first += group.size();
  }
  for (const Variable& variable : self.own_variables()) all.push_back(variable);
  return all;
}

}  // namespace kerata
