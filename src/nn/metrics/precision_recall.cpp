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

// The true positives, as a share of the positive predictions (precision) or of the positive targets (recall).
template <bool kPrecision>
class TruePositiveShare : public KerasMetric {
 public:
  explicit TruePositiveShare(const PrecisionRecallOptions& options = {})
      : KerasMetric(options.name, kPrecision ? "precision" : "recall"),
        threshold_(options.thresholds),
        top_k_(options.top_k),
        class_id_(options.class_id) {}

  void check() const override {
    if (threshold_) expect_fraction("thresholds", *threshold_);
    if (top_k_) expect_at_least("top_k", *top_k_, 1);
    if (class_id_) expect_at_least("class_id", *class_id_, 0);
  }
  Targets targets() const override { return Targets::Binary; }

  Tensors sums(const Tensor& y_true, const Tensor& y_pred, const Tensor& weight) const override {
    const std::int64_t classes = y_pred.shape()[-1];
    if (top_k_ > classes) reject("top_k is {}, but there are {} classes", *top_k_, classes);
    if (class_id_ >= classes) reject("class_id is {}, but there are {} classes", *class_id_, classes);

    const Tensor actual = y_true != 0, predicted = positives(y_pred);
    const Tensor spread = over_leading_axes(weight, y_pred, "sample_weight or a mask");
    const auto count = [&](const Tensor& flags) {
      return sum(where(class_id_ ? slice(flags, -1, *class_id_, *class_id_ + 1) : flags, spread, 0));
    };
    return {count(actual & predicted), count(kPrecision ? predicted : actual)};
  }

  double result(const Arrays& sums) const override { return ratio_or_zero(sums[0].item(), sums[1].item()); }

 private:
  void describe_options(Fields& fields) override {
    if (fields.reading()) {
      std::optional<std::vector<double>> thresholds;
      fields("thresholds", thresholds);
      if (thresholds && thresholds->size() == 1) {
        threshold_ = thresholds->front();
      } else if (thresholds) {
        fields.refuse("thresholds: a metric is one number, so use one metric for each threshold");
      }
    } else {
      fields("thresholds", threshold_);
    }
    fields("top_k", top_k_);
    fields("class_id", class_id_);
  }

  Tensor positives(const Tensor& y_pred) const {
    if (!top_k_) return y_pred > threshold_.value_or(0.5);
    const Tensor highest = flag_highest(y_pred, *top_k_);
    return threshold_ ? highest & (y_pred > *threshold_) : highest;
  }

  std::optional<double> threshold_;
  std::optional<std::int64_t> top_k_, class_id_;
};

const Registration<TruePositiveShare<true>> precision_registration{"Precision"};
const Registration<TruePositiveShare<false>> recall_registration{"Recall"};

}  // namespace

Precision::Precision(const PrecisionRecallOptions& options)
    : Metric(std::make_shared<TruePositiveShare<true>>(options)) {}
Recall::Recall(const PrecisionRecallOptions& options) : Metric(std::make_shared<TruePositiveShare<false>>(options)) {}

}  // namespace kerata::metrics
