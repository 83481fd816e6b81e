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
};

struct SparseCategoricalCrossentropy : Metric {
  explicit SparseCategoricalCrossentropy(const SparseCrossentropyMetricOptions& options = {});
};

struct PrecisionRecallOptions {
  /// A prediction above this one threshold is positive. By default 0.5, or none with `top_k`.
  std::optional<double> thresholds{};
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
  std::string curve = "ROC";                       ///< Or "PR".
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

}  // namespace kerata::metrics
