#pragma once

#include <cstdint>

#include "kerata/layer.h"

namespace kerata {

/// Lets a model that was trained on whole sequences go through them a few steps at a time, as in generating text.
/// Causal attention keeps the keys and the values of the earlier steps here, and a recurrent layer its state. A layer
/// that needs the steps' places takes them from `Call::positions`. Any other layer sees the new steps alone.
///
///     KeyValueCache cache(model, 256);
///     Tensor logits = cache(prompt);  // (batch, steps, classes)
///     logits = cache(next_token);     // As the last step of the model's output for both.
class KeyValueCache {
 public:
  /// `max_steps` is the length of the longest sequence. To go beyond it is an `InputError`.
  KeyValueCache(Layer model, std::int64_t max_steps);
  KeyValueCache(const KeyValueCache&) = delete;
  KeyValueCache& operator=(const KeyValueCache&) = delete;
  ~KeyValueCache() = default;

  /// The model's output for the next steps, `x`, which is (batch, steps, ...). It may be a part of a `function`.
  Tensor operator()(const Tensor& x, const Arguments& arguments = {});
  /// The same, for any number of inputs and outputs. The first input's second axis counts the steps.
  Tensors compute(const Tensors& inputs, const Arguments& arguments = {});
  /// Starts new sequences, with as many rows as before.
  void reset();

  std::int64_t max_steps() const { return max_steps_; }
  /// Int32: how many steps it holds.
  Tensor position() const { return position_; }

  /// For a layer's `call`: keeps `x`, which is (batch, steps, ...), and gives all that this point of the model has
  /// kept, as (batch, `max_steps`, ...). Whatever comes after the new steps is zero.
  Tensor extend(const Tensor& x);
  /// For a layer's `call`: a variable for this point of the model, which holds zeros while `position` is 0.
  Variable slot(const Shape& shape, DType dtype = DType::Float32);

 private:
  Layer model_;
  std::int64_t max_steps_;
  Variable position_;
  Variables slots_;
  std::size_t slots_used_ = 0;  // In the pass that is running.
};

}  // namespace kerata
