#include "kerata/key_value_cache.h"

#include <limits>
#include <utility>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"

namespace kerata {

KeyValueCache::KeyValueCache(Layer model, std::int64_t max_steps)
    : model_(std::move(model)), max_steps_(max_steps), position_(Array::scalar(0, DType::Int32), "cache/position") {
  if (!model_) reject("KeyValueCache: expected a model or a layer, found none");
  if (max_steps < 1 || max_steps >= std::numeric_limits<std::int32_t>::max()) {
    reject("KeyValueCache: max_steps must be at least 1 and fit 32 bits, found {}", max_steps);
  }
}

Tensor KeyValueCache::operator()(const Tensor& x, const Arguments& arguments) {
  const Tensors outputs = compute({x}, arguments);
  if (outputs.size() != 1) reject("{} has {} outputs; use compute() to get them all", model_.name(), outputs.size());
  return outputs.front();
}

Tensors KeyValueCache::compute(const Tensors& inputs, const Arguments& arguments) {
  if (inputs.empty() || !inputs.front().defined() || inputs.front().rank() < 2) {
    reject("KeyValueCache: expected a first input of (batch, steps, ...)");
  }
  // Each replica has rows of its own, while a variable is the same on all.
  if (num_replicas() > 1) reject("KeyValueCache runs on one replica, not on {}", num_replicas());
  const std::string too_long =
      fmt::format("the sequence is longer than the KeyValueCache's max_steps, {}; call reset()", max_steps_);
  const Tensor end =
      tensor::checked_indices(position_ + inputs.front().shape()[1], {.count = max_steps_ + 1, .message = too_long});

  slots_used_ = 0;
  ForwardPass pass{.seed = model_.random_state()[0], .step = model_.random_state()[1], .cache = this};
  Tensors outputs = model_.compute(inputs, arguments, pass);
  position_.assign(end);
  return outputs;
}

void KeyValueCache::reset() {
  position_.assign(0);
  for (const Variable& kept : slots_) kept.assign(zeros(kept.shape(), kept.dtype()));
}

Tensor KeyValueCache::extend(const Tensor& x) {
  if (x.rank() < 2 || x.shape()[1] > max_steps_) {
    reject("the KeyValueCache expects (batch, steps, ...) with at most {} steps, found {}", max_steps_, x.shape());
  }
  const Variable kept = slot(x.shape().with(1, max_steps_), x.dtype());
  kept.assign(slice_update(kept, 1, position_, x));
  return kept;
}

Variable KeyValueCache::slot(const Shape& shape, DType dtype) {
  if (slots_used_ == slots_.size()) {
    const auto initialize = [shape, dtype] { return Array::zeros(shape, dtype); };
    slots_.emplace_back(shape, dtype, initialize, fmt::format("cache/{}", slots_used_));
  }
  const Variable& kept = slots_[slots_used_++];
  if (kept.shape() != shape || kept.dtype() != dtype) {
    reject("the KeyValueCache holds {} from its first call, and cannot take {}; each size of batch needs its own cache",
           kept.shape(), shape);
  }
  return kept;
}

}  // namespace kerata
