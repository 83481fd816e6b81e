#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "kerata/model.h"

namespace kerata {

/// How the integers of one input were scaled for training, as by `x / 255` for 8-bit `x`. `fit` records it, a `.keras`
/// file keeps it, and a model that is built on this one's first layers starts with it. From then on `fit`, `evaluate`,
/// `predict` and `Predictor` divide integers by it, take `x / 255` and other floats as they are, and refuse floats that
/// are plainly not scaled yet and integers far beyond the training's. Calling the model on a `Tensor` applies nothing.
struct InputScale {
  double divisor = 1;
  double largest = 1;  ///< The greatest magnitude in the training data, once it was divided.
  bool has_negatives = false;

  /// The scale of training on `unscaled / divisor`.
  static InputScale of(const Array& unscaled, double divisor);
  /// The place of a value that shows these floats not to be divided yet: one far beyond `largest`.
  std::optional<std::size_t> find_unscaled(std::span<const float> values) const;
  /// Whether these floats span about the training's range. Training on others, such as -1..1 for 0..1, drops the
  /// record.
  bool matches(std::span<const float> values) const;

  bool operator==(const InputScale&) const = default;
};

/// Empty if the model has not been trained on integers at this input, or its file does not say how.
std::optional<InputScale> input_scale(const Model& model, std::size_t input = 0);
/// Replaces it. With `std::nullopt`, the model takes all data as it is.
void set_input_scale(const Model& model, const std::optional<InputScale>& scale, std::size_t input = 0);

}  // namespace kerata
