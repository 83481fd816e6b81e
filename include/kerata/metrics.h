#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kerata/metric.h"

/// Keras's metrics. Each also answers to its name in the logs, such as "binary_accuracy", which `name` replaces.
/// One that has the name of a loss is the mean of that loss.
namespace kerata::metrics {

struct MetricOptions {
  std::string name{};
};

/// How often a prediction equals its target exactly. For a classifier, use the name "accuracy".
struct Accuracy : Metric {
  explicit Accuracy(const MetricOptions& options = {});
};

struct BinaryAccuracyOptions {
  std::string name{};
  double threshold = 0.5;
};

/// How often a target of 0 or 1 says whether the prediction is above `threshold`.
struct BinaryAccuracy : Metric {
  explicit BinaryAccuracy(const BinaryAccuracyOptions& options = {});
};

/// How often the highest prediction is that of the right class, for one-hot targets.
struct CategoricalAccuracy : Metric {
  explicit CategoricalAccuracy(const MetricOptions& options = {});
};

/// How often the highest prediction is that of the right class, for targets that are class numbers.
struct SparseCategoricalAccuracy : Metric {
  explicit SparseCategoricalAccuracy(const MetricOptions& options = {});
};

struct TopKOptions {
  std::int64_t k = 5;
  std::string name{};
};

/// How often fewer than `k` classes score higher than the right one, for one-hot targets.
struct TopKCategoricalAccuracy : Metric {
  explicit TopKCategoricalAccuracy(const TopKOptions& options = {});
};
/// How often fewer than `k` classes score higher than the right one, for targets that are class numbers.
struct SparseTopKCategoricalAccuracy : Metric {
  explicit SparseTopKCategoricalAccuracy(const TopKOptions& options = {});
};

struct MeanSquaredError : Metric {
  explicit MeanSquaredError(const MetricOptions& options = {});
};

/// The root of the mean over all rows, and not a mean of each batch's root.
struct RootMeanSquaredError : Metric {
  explicit RootMeanSquaredError(const MetricOptions& options = {});
};

struct MeanAbsoluteError : Metric {
  explicit MeanAbsoluteError(const MetricOptions& options = {});
};

struct MeanAbsolutePercentageError : Metric {
  explicit MeanAbsolutePercentageError(const MetricOptions& options = {});
};

struct MeanSquaredLogarithmicError : Metric {
  explicit MeanSquaredLogarithmicError(const MetricOptions& options = {});
};

struct CrossentropyMetricOptions {
  std::string name{};
  bool from_logits = false;
  double label_smoothing = 0;
};

struct BinaryCrossentropy : Metric {
  explicit BinaryCrossentropy(const CrossentropyMetricOptions& options = {});
};

struct CategoricalCrossentropy : Metric {
  explicit CategoricalCrossentropy(const CrossentropyMetricOptions& options = {});
};

struct SparseCrossentropyMetricOptions {
  std::string name{};
  bool from_logits = false;
  std::optional<std::int64_t> ignore_class{};
};

struct SparseCategoricalCrossentropy : Metric {
  explicit SparseCategoricalCrossentropy(const SparseCrossentropyMetricOptions& options = {});
};

/// No threshold, one, or a list. A metric has a value for each.
struct Thresholds : std::vector<double> {
  Thresholds() = default;
  Thresholds(double one) : std::vector<double>(1, one) {}
  Thresholds(std::optional<double> one) : std::vector<double>(one ? 1 : 0, one.value_or(0)) {}
  Thresholds(std::initializer_list<double> several) : std::vector<double>(several) {}
  Thresholds(std::vector<double> several) : std::vector<double>(std::move(several)) {}
};

struct PrecisionRecallOptions {
  /// A prediction above a threshold is positive. By default 0.5, or none with `top_k`.
  Thresholds thresholds{};
  /// Only each row's highest predictions can be positive.
  std::optional<std::int64_t> top_k{};
  /// Only this class counts.
  std::optional<std::int64_t> class_id{};
  std::string name{};
};

/// The share of the positive predictions that are right.
struct Precision : Metric {
  explicit Precision(const PrecisionRecallOptions& options = {});
};

/// The share of the positive targets that are found.
struct Recall : Metric {
  explicit Recall(const PrecisionRecallOptions& options = {});
};

struct AUCOptions {
  std::int64_t num_thresholds = 200;
  std::string curve = "ROC";                       ///< Or "PR" or "PRGAIN".
  std::string summation_method = "interpolation";  ///< Or "minoring" or "majoring".
  std::string name{};
  /// In place of evenly spaced ones. 0 and 1 are added.
  std::optional<std::vector<double>> thresholds{};
  /// The mean of each label's area, in place of one area for all.
  bool multi_label = false;
  std::optional<std::vector<double>> label_weights{};
  bool from_logits = false;
};

/// The area under the ROC curve or the precision-recall curve, sampled at fixed thresholds.
struct AUC : Metric {
  explicit AUC(const AUCOptions& options = {});
};

struct CountOptions {
  Thresholds thresholds{};  ///< By default 0.5.
  std::string name{};
};

/// This and the next three give a weighted count.
struct TruePositives : Metric {
  explicit TruePositives(const CountOptions& options = {});
};

struct TrueNegatives : Metric {
  explicit TrueNegatives(const CountOptions& options = {});
};

struct FalsePositives : Metric {
  explicit FalsePositives(const CountOptions& options = {});
};

struct FalseNegatives : Metric {
  explicit FalseNegatives(const CountOptions& options = {});
};

struct OperatingPointOptions {
  std::int64_t num_thresholds = 200;
  std::optional<std::int64_t> class_id{};
  std::string name{};
};

/// This and the next three give the best of one measure, at the thresholds where the other is at least as given.
struct PrecisionAtRecall : Metric {
  explicit PrecisionAtRecall(double recall, const OperatingPointOptions& options = {});
};

struct RecallAtPrecision : Metric {
  explicit RecallAtPrecision(double precision, const OperatingPointOptions& options = {});
};

struct SensitivityAtSpecificity : Metric {
  explicit SensitivityAtSpecificity(double specificity, const OperatingPointOptions& options = {});
};

struct SpecificityAtSensitivity : Metric {
  explicit SpecificityAtSensitivity(double sensitivity, const OperatingPointOptions& options = {});
};

struct FScoreOptions {
  /// "micro", "macro" or "weighted". By default each class has its value.
  std::optional<std::string> average{};
  double beta = 1;  ///< For `FBetaScore`: how many times recall counts as much as precision.
  /// A prediction above this is positive. By default each row's highest is.
  std::optional<double> threshold{};
  std::string name{};
};

/// The harmonic mean of precision and recall, for targets of 0 and 1 in the shape (rows, classes).
struct F1Score : Metric {
  explicit F1Score(const FScoreOptions& options = {});
};

struct FBetaScore : Metric {
  explicit FBetaScore(const FScoreOptions& options = {});
};

struct IoUOptions {
  std::string name{};
  std::optional<std::int64_t> ignore_class{};
  /// Whether these are class numbers, and not a score for each class. By default they are, but for the one-hot forms.
  std::optional<bool> sparse_y_true{};
  std::optional<bool> sparse_y_pred{};
};

/// The intersection over the union of each target class's true and predicted elements, and the mean of those.
struct IoU : Metric {
  explicit IoU(std::int64_t num_classes, std::vector<std::int64_t> target_class_ids, const IoUOptions& options = {});
};

/// The same, for all classes.
struct MeanIoU : Metric {
  explicit MeanIoU(std::int64_t num_classes, const IoUOptions& options = {});
};

struct OneHotIoU : Metric {
  explicit OneHotIoU(std::int64_t num_classes, std::vector<std::int64_t> target_class_ids,
                     const IoUOptions& options = {});
};

struct OneHotMeanIoU : Metric {
  explicit OneHotMeanIoU(std::int64_t num_classes, const IoUOptions& options = {});
};

struct BinaryIoUOptions {
  std::vector<std::int64_t> target_class_ids{0, 1};
  double threshold = 0.5;  ///< A prediction from this up is of class 1.
  std::string name{};
};

struct BinaryIoU : Metric {
  explicit BinaryIoU(const BinaryIoUOptions& options = {});
};

struct R2ScoreOptions {
  /// Or "variance_weighted_average". With none, each output has its value.
  std::optional<std::string> class_aggregation = "uniform_average";
  std::int64_t num_regressors = 0;  ///< For the adjusted score.
  std::string name{};
};

/// The share of the targets' variance that the predictions explain.
struct R2Score : Metric {
  explicit R2Score(const R2ScoreOptions& options = {});
};

struct SimilarityOptions {
  std::string name{};
  int axis = -1;
};

/// This and the next two compare each target with its prediction along `axis`.
struct CosineSimilarity : Metric {
  explicit CosineSimilarity(const SimilarityOptions& options = {});
};

struct PearsonCorrelation : Metric {
  explicit PearsonCorrelation(const SimilarityOptions& options = {});
};

struct ConcordanceCorrelation : Metric {
  explicit ConcordanceCorrelation(const SimilarityOptions& options = {});
};

struct Hinge : Metric {
  explicit Hinge(const MetricOptions& options = {});
};

struct SquaredHinge : Metric {
  explicit SquaredHinge(const MetricOptions& options = {});
};

struct CategoricalHinge : Metric {
  explicit CategoricalHinge(const MetricOptions& options = {});
};

struct KLDivergence : Metric {
  explicit KLDivergence(const MetricOptions& options = {});
};

struct Poisson : Metric {
  explicit Poisson(const MetricOptions& options = {});
};

struct LogCoshError : Metric {
  explicit LogCoshError(const MetricOptions& options = {});
};

}  // namespace kerata::metrics
