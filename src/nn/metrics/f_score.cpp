#include <numeric>
#include "kerata/metrics.h"
#include "nn/losses/keras_loss.h"
#include "nn/metrics/keras_metric.h"
#include "nn/ranges.h"

namespace kerata::metrics {
namespace {

template <bool kHasBeta>
class FScoreMetric : public ListMetric {
 public:
  explicit FScoreMetric(FScoreOptions options = {})
      : ListMetric(options.name, kHasBeta ? "fbeta_score" : "f1_score"), options_(std::move(options)) {}

  void check() const override {
    if (options_.average) expect_one_of("average", *options_.average, {"micro", "macro", "weighted"});
    if (options_.threshold) expect_fraction("threshold", *options_.threshold);
    expect_positive("beta", options_.beta);
    if (!kHasBeta && options_.beta != 1) reject("beta is an option of FBetaScore");
  }
  Targets targets() const override { return Targets::Binary; }

  // By class: the true positives, the positive predictions and the positive targets.
  Tensors sums(const Tensor& y_true, const Tensor& y_pred, const Tensor& weight) const override {
    if (y_pred.rank() != 2) reject("expected predictions of shape (rows, classes), found {}", y_pred.shape());
    const Tensor predicted =
        options_.threshold ? y_pred > *options_.threshold : (y_pred >= max(y_pred, -1, true)) & (abs(y_pred) > 1e-9);
    const Tensor spread = over_leading_axes(weight, y_pred, "sample_weight or a mask");
    const auto count = [&](const Tensor& x) {
      return options_.average == "micro" ? sum(x * spread) : sum(x * spread, 0);
    };
    return {count(where(predicted, y_true, 0)), count(cast(predicted, DType::Float32)), count(y_true)};
  }

  std::vector<double> results(const Arrays& sums) const override {
    const std::span<const float> right = sums[0].values(), predicted = sums[1].values(), actual = sums[2].values();
    const double beta_squared = options_.beta * options_.beta;
    std::vector<double> scores;
    for (std::size_t i = 0; i < right.size(); ++i) {
      const double precision = right[i] / (predicted[i] + kKerasEpsilon),
                   recall = right[i] / (actual[i] + kKerasEpsilon);
      scores.push_back((1 + beta_squared) * precision * recall / (beta_squared * precision + recall + kKerasEpsilon));
    }
    if (!options_.average) return scores;
    if (options_.average != "weighted") return {std::accumulate(scores.begin(), scores.end(), 0.0) / scores.size()};
    return {ratio_or_zero(std::inner_product(scores.begin(), scores.end(), actual.begin(), 0.0),
                          std::accumulate(actual.begin(), actual.end(), 0.0))};
  }

 private:
  void describe_options(Fields& fields) override {
    fields("average", options_.average);
    if (kHasBeta) fields("beta", options_.beta);
    fields("threshold", options_.threshold);
  }

  FScoreOptions options_;
};

const Registration<FScoreMetric<false>> f1_registration{"F1Score"};
const Registration<FScoreMetric<true>> f_beta_registration{"FBetaScore"};

}  // namespace

F1Score::F1Score(const FScoreOptions& options) : Metric(std::make_shared<FScoreMetric<false>>(options)) {}
FBetaScore::FBetaScore(const FScoreOptions& options) : Metric(std::make_shared<FScoreMetric<true>>(options)) {}

}  // namespace kerata::metrics
