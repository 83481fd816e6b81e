#include <numeric>
#include "kerata/metrics.h"
#include "nn/losses/keras_loss.h"
#include "nn/metrics/keras_metric.h"
#include "nn/ranges.h"

namespace kerata::metrics {
namespace {

// The weights of the four kinds of answer, at one threshold.
struct Confusion {
  double true_positives, false_positives, false_negatives, true_negatives;
};
using Measure = double (*)(const Confusion&);

double precision_of(const Confusion& c) {
  return ratio_or_zero(c.true_positives, c.true_positives + c.false_positives);
}
double recall_of(const Confusion& c) { return ratio_or_zero(c.true_positives, c.true_positives + c.false_negatives); }
double specificity_of(const Confusion& c) {
  return ratio_or_zero(c.true_negatives, c.true_negatives + c.false_positives);
}

struct Tradeoff {
  const char *name, *limit_key;
  Measure best, limited;
};
constexpr Tradeoff kPrecisionAtRecall{"precision_at_recall", "recall", precision_of, recall_of};
constexpr Tradeoff kRecallAtPrecision{"recall_at_precision", "precision", recall_of, precision_of};
constexpr Tradeoff kSensitivityAtSpecificity{"sensitivity_at_specificity", "specificity", recall_of, specificity_of};
constexpr Tradeoff kSpecificityAtSensitivity{"specificity_at_sensitivity", "sensitivity", specificity_of, recall_of};

template <const Tradeoff& kTradeoff>
class OperatingPointMetric : public KerasMetric {
 public:
  explicit OperatingPointMetric(double limit = 0, OperatingPointOptions options = {})
      : KerasMetric(options.name, kTradeoff.name), limit_(limit), options_(std::move(options)) {}

  void check() const override {
    expect_fraction(kTradeoff.limit_key, limit_);
    if (options_.num_thresholds < 1 || options_.num_thresholds > kMostThresholds) {
      reject("num_thresholds must be from 1 to {}, found {}", kMostThresholds, options_.num_thresholds);
    }
    if (options_.class_id) expect_at_least("class_id", *options_.class_id, 0);
  }
  Targets targets() const override { return Targets::Binary; }

  // A histogram by the target, and by the number of thresholds that the prediction is above.
  Tensors sums(const Tensor& y_true, const Tensor& y_pred, const Tensor& weight) const override {
    const Tensor p = only_class(y_pred, options_.class_id), actual = only_class(y_true, options_.class_id) != 0;
    const std::int64_t count = options_.num_thresholds;
    const Tensor passed = cast(count == 1 ? p > 0.5 : ceil(clip(p, 0, 1) * (count - 1)), DType::Int32);
    const Tensor weights = broadcast_to(over_leading_axes(weight, y_pred, "sample_weight or a mask"), p.shape());
    return {histogram(cast(actual, DType::Int32) * (count + 1) + passed, weights, 2 * (count + 1))};
  }

  double result(const Arrays& sums) const override {
    const std::int64_t count = options_.num_thresholds;
    const std::span<const float> negatives = sums[0].values().first(count + 1),
                                 positives = sums[0].values().last(count + 1);
    const double all_negatives = std::accumulate(negatives.begin(), negatives.end(), 0.0);
    const double all_positives = std::accumulate(positives.begin(), positives.end(), 0.0);
    double best = 0, found = 0, alarms = 0;
    for (std::int64_t bin = count; bin > 0; --bin) {
      found += positives[bin];
      alarms += negatives[bin];
      const Confusion confusion{found, alarms, all_positives - found, all_negatives - alarms};
      // In float32, as in Keras, so that 7 of 10 meets a limit of 0.7.
      if (static_cast<float>(kTradeoff.limited(confusion)) >= static_cast<float>(limit_))
        best = std::max(best, kTradeoff.best(confusion));
    }
    return best;
  }

 private:
  void describe_options(Fields& fields) override {
    fields(kTradeoff.limit_key, limit_);
    fields("num_thresholds", options_.num_thresholds);
    fields("class_id", options_.class_id);
  }

  double limit_;
  OperatingPointOptions options_;
};

const Registration<OperatingPointMetric<kPrecisionAtRecall>> precision_at_recall_registration{"PrecisionAtRecall"};
const Registration<OperatingPointMetric<kRecallAtPrecision>> recall_at_precision_registration{"RecallAtPrecision"};
const Registration<OperatingPointMetric<kSensitivityAtSpecificity>> sensitivity_at_specificity_registration{
    "SensitivityAtSpecificity"};
const Registration<OperatingPointMetric<kSpecificityAtSensitivity>> specificity_at_sensitivity_registration{
    "SpecificityAtSensitivity"};

}  // namespace

PrecisionAtRecall::PrecisionAtRecall(double recall, const OperatingPointOptions& options)
    : Metric(std::make_shared<OperatingPointMetric<kPrecisionAtRecall>>(recall, options)) {}
RecallAtPrecision::RecallAtPrecision(double precision, const OperatingPointOptions& options)
    : Metric(std::make_shared<OperatingPointMetric<kRecallAtPrecision>>(precision, options)) {}
SensitivityAtSpecificity::SensitivityAtSpecificity(double specificity, const OperatingPointOptions& options)
    : Metric(std::make_shared<OperatingPointMetric<kSensitivityAtSpecificity>>(specificity, options)) {}
SpecificityAtSensitivity::SpecificityAtSensitivity(double sensitivity, const OperatingPointOptions& options)
    : Metric(std::make_shared<OperatingPointMetric<kSpecificityAtSensitivity>>(sensitivity, options)) {}

}  // namespace kerata::metrics
