#pragma once

#include <string>

#include <optional>
#include <vector>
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
  /// For the sparse form: targets with this number, such as -1 or 255, do not count.
  std::optional<std::int64_t> ignore_class{};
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

/// `mean(max(1 - y_true * y_pred, 0))`, for targets of -1 and 1. A batch of only 0 and 1 is taken as those.
struct Hinge : Loss {
  explicit Hinge(const LossOptions& options = {});
};

/// The same with each term squared.
struct SquaredHinge : Loss {
  explicit SquaredHinge(const LossOptions& options = {});
};

/// How far the right class is from leading the best other by 1, for one-hot targets.
struct CategoricalHinge : Loss {
  explicit CategoricalHinge(const LossOptions& options = {});
};

struct CosineSimilarityOptions {
  int axis = -1;
  std::string reduction = "sum_over_batch_size";
};

/// Minus the cosine of the angle between a target and its prediction.
struct CosineSimilarity : Loss {
  explicit CosineSimilarity(const CosineSimilarityOptions& options = {});
};

struct BinaryFocalCrossentropyOptions {
  bool apply_class_balancing = false;
  double alpha = 0.25;  ///< With balancing, the weight of class 1. Class 0 has the rest.
  double gamma = 2;
  bool from_logits = false;
  double label_smoothing = 0;
  std::string reduction = "sum_over_batch_size";
};

/// The cross-entropy times `(1 - p)^gamma`, where `p` is the right answer's probability, so easy rows count less.
struct BinaryFocalCrossentropy : Loss {
  explicit BinaryFocalCrossentropy(const BinaryFocalCrossentropyOptions& options = {});
};

struct FocalCrossentropyOptions {
  std::vector<double> alpha{0.25};  ///< One factor, or one for each class.
  double gamma = 2;
  bool from_logits = false;
  double label_smoothing = 0;                  ///< For one-hot targets.
  std::optional<std::int64_t> ignore_class{};  ///< For class numbers.
  std::string reduction = "sum_over_batch_size";
};

/// The same, for one-hot targets.
struct CategoricalFocalCrossentropy : Loss {
  explicit CategoricalFocalCrossentropy(const FocalCrossentropyOptions& options = {});
};

/// The same, for targets that are class numbers.
struct SparseCategoricalFocalCrossentropy : Loss {
  explicit SparseCategoricalFocalCrossentropy(const FocalCrossentropyOptions& options = {});
};

struct GeneralizedCrossEntropyOptions {
  double q = 0.5;
  std::string reduction = "sum_over_batch_size";
};

/// `(1 - p^q) / q` of the right class's probability, for class numbers of which some are wrong.
struct CategoricalGeneralizedCrossEntropy : Loss {
  explicit CategoricalGeneralizedCrossEntropy(const GeneralizedCrossEntropyOptions& options = {});
};

struct DiceOptions {
  /// What is summed for one score. By default the whole batch has one.
  std::optional<std::vector<int>> axis{};
  std::string reduction = "sum_over_batch_size";
};

/// One minus the Dice coefficient: twice the overlap of two masks, over their sizes.
struct Dice : Loss {
  explicit Dice(const DiceOptions& options = {});
};

struct TverskyOptions {
  double alpha = 0.5;                      ///< The weight of false positives.
  double beta = 0.5;                       ///< That of false negatives.
  std::optional<std::vector<int>> axis{};  ///< As for `Dice`.
  std::string reduction = "sum_over_batch_size";
};

/// `Dice` with a weight for each kind of mistake.
struct Tversky : Loss {
  explicit Tversky(const TverskyOptions& options = {});
};

struct CircleOptions {
  double gamma = 80;
  double margin = 0.4;
  bool remove_diagonal = true;
  std::string reduction = "sum_over_batch_size";
};

/// Draws the unit vectors of a batch's rows together where their labels are equal, and apart elsewhere.
struct Circle : Loss {
  explicit Circle(const CircleOptions& options = {});
};

/// Connectionist temporal classification, from logits (rows, steps, classes). Class 0 is the blank, and pads labels.
struct CTC : Loss {
  explicit CTC(const LossOptions& options = {});
};

}  // namespace kerata
