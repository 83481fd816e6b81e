#include <array>
#include <limits>
#include "kerata/metrics.h"
#include "nn/losses/keras_loss.h"
#include "nn/metrics/keras_metric.h"
#include "nn/ranges.h"

namespace kerata::metrics {
namespace {

// Flags exactly `k` scores of each row. Of equal ones, the first wins.
Tensor flag_highest(const Tensor& scores, std::int64_t k) {
  const Tensor classes = iota(scores.shape(), scores.rank() - 1);
  Tensor flags = zeros(scores.shape(), DType::Bool);
  for (std::int64_t round = 0; round < k; ++round) {
    const Tensor rest = where(flags, -std::numeric_limits<double>::infinity(), scores);
    flags = flags | (classes == expand_dims(argmax(rest), -1));
  }
  return flags;
}

// A metric at each of a few thresholds.
class ThresholdMetric : public ListMetric {
 public:
  ThresholdMetric(PrecisionRecallOptions options, const char* default_name)
      : ListMetric(options.name, default_name), options_(std::move(options)) {}

  void check() const override {
    for (const double threshold : options_.thresholds) expect_fraction("thresholds", threshold);
    if (options_.top_k) expect_at_least("top_k", *options_.top_k, 1);
    if (options_.class_id) expect_at_least("class_id", *options_.class_id, 0);
  }
  Targets targets() const override { return Targets::Binary; }

  Tensors sums(const Tensor& y_true, const Tensor& y_pred, const Tensor& weight) const override {
    const Tensor spread = over_leading_axes(weight, y_pred, "sample_weight or a mask");
    Tensors counts;
    for (const Tensor& predicted : positives(y_pred)) {
      for (const Tensor& flags : counted(y_true != 0, predicted)) {
        counts.push_back(sum(where(only_class(flags, options_.class_id), spread, 0)));
      }
    }
    return counts;
  }

 protected:
  // What is counted at one threshold.
  virtual Tensors counted(const Tensor& actual, const Tensor& predicted) const = 0;

  void describe_options(Fields& fields) override {
    Config thresholds;
    if (!options_.thresholds.empty()) thresholds = options_.thresholds[0];
    if (options_.thresholds.size() > 1) thresholds = to_config<double>(options_.thresholds);
    fields("thresholds", thresholds);
    if (!thresholds.is_null()) from_config<double>(thresholds, options_.thresholds);
  }
  void describe_classes(Fields& fields) {
    fields("top_k", options_.top_k);
    fields("class_id", options_.class_id);
  }

 private:
  Tensors positives(const Tensor& y_pred) const {
    const std::optional<std::int64_t>& k = options_.top_k;
    if (k > y_pred.shape()[-1]) reject("top_k is {}, but there are {} classes", *k, y_pred.shape()[-1]);
    const Tensor highest = k ? flag_highest(y_pred, *k) : Tensor();
    if (options_.thresholds.empty()) return {k ? highest : y_pred > 0.5};
    Tensors flags;
    for (const double threshold : options_.thresholds)
      flags.push_back(k ? highest & (y_pred > threshold) : y_pred > threshold);
    return flags;
  }

  PrecisionRecallOptions options_;
};

// The true positives, as a share of the positive predictions (precision) or of the positive targets (recall).
template <bool kPrecision>
class TruePositiveShare : public ThresholdMetric {
 public:
  explicit TruePositiveShare(const PrecisionRecallOptions& options = {})
      : ThresholdMetric(options, kPrecision ? "precision" : "recall") {}

  std::vector<double> results(const Arrays& sums) const override {
    std::vector<double> shares;
    for (std::size_t i = 0; i < sums.size(); i += 2)
      shares.push_back(ratio_or_zero(sums[i].item(), sums[i + 1].item()));
    return shares;
  }

 private:
  Tensors counted(const Tensor& actual, const Tensor& predicted) const override {
    return {actual & predicted, kPrecision ? predicted : actual};
  }
  void describe_options(Fields& fields) override {
    ThresholdMetric::describe_options(fields);
    describe_classes(fields);
  }
};

template <bool kRight, bool kPositive>
class AnswerCount : public ThresholdMetric {
 public:
  explicit AnswerCount(const CountOptions& options = {})
      : ThresholdMetric({.thresholds = options.thresholds, .name = options.name}, kNames[2 * kRight + kPositive]) {}

  std::optional<bool> higher_is_better() const override { return kRight; }
  std::vector<double> results(const Arrays& sums) const override {
    std::vector<double> counts;
    for (const Array& count : sums) counts.push_back(count.item());
    return counts;
  }

 private:
  static constexpr std::array kNames{"false_negatives", "false_positives", "true_negatives", "true_positives"};

  Tensors counted(const Tensor& actual, const Tensor& predicted) const override {
    return {(kPositive ? predicted : logical_not(predicted)) & (kRight == kPositive ? actual : logical_not(actual))};
  }
};

const Registration<TruePositiveShare<true>> precision_registration{"Precision"};
const Registration<TruePositiveShare<false>> recall_registration{"Recall"};
const Registration<AnswerCount<true, true>> true_positives_registration{"TruePositives"};
const Registration<AnswerCount<true, false>> true_negatives_registration{"TrueNegatives"};
const Registration<AnswerCount<false, true>> false_positives_registration{"FalsePositives"};
const Registration<AnswerCount<false, false>> false_negatives_registration{"FalseNegatives"};

}  // namespace

Precision::Precision(const PrecisionRecallOptions& options)
    : Metric(std::make_shared<TruePositiveShare<true>>(options)) {}
Recall::Recall(const PrecisionRecallOptions& options) : Metric(std::make_shared<TruePositiveShare<false>>(options)) {}
TruePositives::TruePositives(const CountOptions& options)
    : Metric(std::make_shared<AnswerCount<true, true>>(options)) {}
TrueNegatives::TrueNegatives(const CountOptions& options)
    : Metric(std::make_shared<AnswerCount<true, false>>(options)) {}
FalsePositives::FalsePositives(const CountOptions& options)
    : Metric(std::make_shared<AnswerCount<false, true>>(options)) {}
FalseNegatives::FalseNegatives(const CountOptions& options)
    : Metric(std::make_shared<AnswerCount<false, false>>(options)) {}

}  // namespace kerata::metrics
