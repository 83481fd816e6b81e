#include "kerata/metrics.h"
#include "nn/losses/keras_loss.h"
#include "nn/metrics/keras_metric.h"
#include "nn/ranges.h"

namespace kerata::metrics {
namespace {

class R2Metric : public ListMetric {
 public:
  explicit R2Metric(R2ScoreOptions options = {}) : ListMetric(options.name, "r2_score"), options_(std::move(options)) {}

  void check() const override {
    if (options_.class_aggregation) {
      expect_one_of("class_aggregation", *options_.class_aggregation, {"uniform_average", "variance_weighted_average"});
    }
    expect_at_least("num_regressors", options_.num_regressors, 0);
  }
  Targets targets() const override { return Targets::Numbers; }

  Tensors sums(const Tensor& y_true, const Tensor& y_pred, const Tensor& weight) const override {
    if (y_pred.rank() != 2) reject("expected predictions of shape (rows, outputs), found {}", y_pred.shape());
    const Tensor spread = broadcast_to(over_leading_axes(weight, y_pred, "sample_weight or a mask"), y_pred.shape());
    const auto total = [&](const Tensor& x) { return sum(where(spread != 0, x * spread, 0), 0); };
    return {sum(spread, 0), total(y_true), total(square(y_true)), total(square(y_true - y_pred)),
            sum(cast(any(spread != 0, -1), DType::Float32))};
  }

  std::vector<double> results(const Arrays& sums) const override {
    std::vector<double> scores;
    double total = 0, weights = 0;
    for (std::int64_t i = 0; i < sums[0].size(); ++i) {
      const double variation = sums[2].at(i) - ratio_or_zero(sums[1].at(i) * sums[1].at(i), sums[0].at(i));
      const double error = sums[3].at(i);
      scores.push_back(error == 0 ? 1 : ratio_or_zero(variation - error, variation));
      const double weight = options_.class_aggregation == "uniform_average" ? 1 : variation;
      total += weight * scores.back();
      weights += weight;
    }
    if (options_.class_aggregation) scores = {ratio_or_zero(total, weights)};
    // As in Keras, with too few rows the score stays unadjusted.
    const double degrees = sums[4].item() - 1, regressors = options_.num_regressors;
    if (regressors > 0 && regressors < degrees) {
      for (double& score : scores) score = 1 - (1 - score) * degrees / (degrees - regressors);
    }
    return scores;
  }

 private:
  void describe_options(Fields& fields) override {
    fields("class_aggregation", options_.class_aggregation);
    fields("num_regressors", options_.num_regressors);
  }

  R2ScoreOptions options_;
};

const Registration<R2Metric> r2_registration{"R2Score"};

}  // namespace

R2Score::R2Score(const R2ScoreOptions& options) : Metric(std::make_shared<R2Metric>(options)) {}

}  // namespace kerata::metrics
