#pragma once

#include <string>

#include "kerata/loss.h"

/// Keras's losses. Each also answers to its function's name, such as "mean_squared_error" or "mse".
namespace kerata {

struct LossOptions {
  /// How a batch's weighted values become one: "sum_over_batch_size" and "mean" divide their sum by their number,
  /// "mean_with_sample_weight" divides it by the sum of the weights, and "sum" leaves it.
  std::string reduction = "sum_over_batch_size";
};

struct MeanSquaredError : Loss {
  explicit MeanSquaredError(const LossOptions& options = {});
};

struct MeanAbsoluteError : Loss {
  explicit MeanAbsoluteError(const LossOptions& options = {});
};

/// `100 * mean(abs((y_true - y_pred) / y_true))`, with a divisor of at least 1e-7.
struct MeanAbsolutePercentageError : Loss {
  explicit MeanAbsolutePercentageError(const LossOptions& options = {});
};

/// `mean(square(log1p(y_pred) - log1p(y_true)))`, with both taken as at least 1e-7.
struct MeanSquaredLogarithmicError : Loss {
  explicit MeanSquaredLogarithmicError(const LossOptions& options = {});
};

/// The logarithm of the hyperbolic cosine of the error.
struct LogCosh : Loss {
  explicit LogCosh(const LossOptions& options = {});
};

struct HuberOptions {
  double delta = 1;
  std::string reduction = "sum_over_batch_size";
};

/// Quadratic for errors up to `delta`, and linear beyond.
struct Huber : Loss {
  explicit Huber(const HuberOptions& options = {});
};

struct CrossentropyOptions {
  /// Whether the predictions are logits, not probabilities. If they come from a softmax or a sigmoid all the same,
  /// what went into it is used.
  bool from_logits = false;
  /// The share of each target that is spread evenly over all the classes.
  double label_smoothing = 0;
  std::string reduction = "sum_over_batch_size";
};

/// For targets from 0 to 1, each a question of its own.
struct BinaryCrossentropy : Loss {
  explicit BinaryCrossentropy(const CrossentropyOptions& options = {});
};

/// For one-hot targets.
struct CategoricalCrossentropy : Loss {
  explicit CategoricalCrossentropy(const CrossentropyOptions& options = {});
};

/// For targets that are class numbers.
struct SparseCategoricalCrossentropy : Loss {
  explicit SparseCategoricalCrossentropy(const CrossentropyOptions& options = {});
};

/// `sum(y_true * log(y_true / y_pred))`.
struct KLDivergence : Loss {
  explicit KLDivergence(const LossOptions& options = {});
};

/// `mean(y_pred - y_true * log(y_pred))`, for counts.
struct Poisson : Loss {
  explicit Poisson(const LossOptions& options = {});
};

}  // namespace kerata
