#include <algorithm>
#include <cmath>
#include <span>

#include "kerata/function.h"
#include "kerata/metrics.h"
#include "nn/losses/keras_loss.h"
#include "nn/metrics/keras_metric.h"
#include "nn/python_values.h"
#include "nn/ranges.h"
#include "tensor/ops/gathers.h"

namespace kerata::metrics {
namespace {

// The weight of the predictions above one threshold.
struct AboveThreshold {
  double true_positives = 0;
  double false_positives = 0;

  double all() const { return true_positives + false_positives; }
};

// Between two thresholds precision is not linear, but the true positives are in all the positives, which integrates to
// this (Davis and Goadrich, 2006).
double interpolated_pr_area(const AboveThreshold& low, const AboveThreshold& high, const AboveThreshold& total) {
  const double gained = low.true_positives - high.true_positives;
  const double slope = ratio_or_zero(gained, std::max(low.all() - high.all(), 0.0));
  const double intercept = high.true_positives - slope * high.all();
  const double log_ratio = low.all() > 0 && high.all() > 0 ? std::log(low.all() / high.all()) : 0;
  return ratio_or_zero(slope * (gained + intercept * log_ratio), total.true_positives);
}

class AucMetric : public KerasMetric {
 public:
  explicit AucMetric(AUCOptions options = {}) : KerasMetric(options.name, "auc"), options_(std::move(options)) {}

  void check() const override {
    if (bin_count() < 1 || bin_count() >= kMostThresholds) {
      reject("num_thresholds must be from 2 to {}, found {}", kMostThresholds, bin_count() + 1);
    }
    expect_one_of("curve", options_.curve, {"ROC", "PR", "PRGAIN"});
    expect_one_of("summation_method", options_.summation_method, {"interpolation", "minoring", "majoring"});
    for (const double value : options_.thresholds.value_or(std::vector<double>())) expect_fraction("thresholds", value);
    for (const double value : options_.label_weights.value_or(std::vector<double>())) {
      expect_at_least("label_weights", value, 0);
    }
  }
  Targets targets() const override { return Targets::Binary; }

  // One histogram of the predictions, by curve, by target (0 or 1) and by the gap between thresholds that they are in.
  Tensors sums(const Tensor& y_true, const Tensor& y_pred, const Tensor& weight) const override {
    const Shape& shape = y_pred.shape();
    Tensor weights = broadcast_to(over_leading_axes(weight, y_pred, "sample_weight or a mask"), shape);
    if (const auto& given = options_.label_weights) {
      if (std::ssize(*given) != shape[-1]) reject("expected {} label_weights, found {}", shape[-1], given->size());
      if (!options_.multi_label) weights = weights * float_tensor(*given);
    }
    Tensor group = cast(y_true != 0, DType::Int32);
    if (options_.multi_label) group = group + 2 * iota(shape, shape.rank() - 1);
    const Shape bins{options_.multi_label ? shape[-1] : 1, 2, bin_count()};
    const Tensor bin = bin_of(options_.from_logits ? sigmoid(tensor::logits_of(y_pred)) : y_pred);
    return {reshape(histogram(group * bin_count() + bin, weights, bins.elements()), bins)};
  }

  double result(const Arrays& sums) const override {
    const std::span<const float> bins = sums[0].values();
    const std::int64_t count = bin_count();
    double areas = 0, weights = 0;
    for (std::int64_t curve = 0; curve < sums[0].rows(); ++curve) {
      const double weight = options_.multi_label && options_.label_weights ? (*options_.label_weights)[curve] : 1;
      areas += weight * area(bins.subspan(2 * curve * count, count), bins.subspan((2 * curve + 1) * count, count));
      weights += weight;
    }
    return ratio_or_zero(areas, weights);
  }

 private:
  void describe_options(Fields& fields) override {
    fields("num_thresholds", options_.num_thresholds);
    fields("curve", options_.curve);
    fields("summation_method", options_.summation_method);
    fields("thresholds", options_.thresholds);
    fields("multi_label", options_.multi_label);
    fields("num_labels", num_labels_);
    if (const std::optional<Config> given = fields.take("label_weights")) {
      from_config(unwrap_array(*given), options_.label_weights);
    }
    fields("label_weights", options_.label_weights);
    fields("from_logits", options_.from_logits);
  }

  static Tensor float_tensor(const std::vector<double>& values) {
    return Array({std::ssize(values)}, std::vector<float>(values.begin(), values.end()));
  }

  std::int64_t bin_count() const {
    return options_.thresholds ? std::ssize(*options_.thresholds) + 1 : options_.num_thresholds - 1;
  }

  // How many thresholds between 0 and 1 each probability is above.
  Tensor bin_of(const Tensor& p) const {
    if (options_.thresholds && !options_.thresholds->empty()) {
      return sum(cast(expand_dims(p, -1) > float_tensor(*options_.thresholds), DType::Int32), -1);
    }
    return cast(clip(ceil(p * bin_count()) - 1, 0, bin_count() - 1), DType::Int32);
  }

  double area(std::span<const float> negatives, std::span<const float> positives) const {
    std::vector<AboveThreshold> above(positives.size() + 1);
    for (std::size_t i = positives.size(); i-- > 0;) {
      above[i] = {above[i + 1].true_positives + positives[i], above[i + 1].false_positives + negatives[i]};
    }
    double total = 0;
    for (std::size_t i = 0; i < positives.size(); ++i) total += area_between(above[i], above[i + 1], above.front());
    return total;
  }

  double area_between(const AboveThreshold& low, const AboveThreshold& high, const AboveThreshold& total) const {
    const bool roc = options_.curve == "ROC", interpolates = options_.summation_method == "interpolation";
    if (options_.curve == "PR" && interpolates) return interpolated_pr_area(low, high, total);
    const auto point = [&](const AboveThreshold& at) -> std::pair<double, double> {
      const double recall = ratio_or_zero(at.true_positives, total.true_positives);
      if (roc) return {ratio_or_zero(at.false_positives, total.false_positives), recall};
      if (options_.curve == "PR") return {recall, ratio_or_zero(at.true_positives, at.all())};
      if (at.true_positives == 0) return {0, 1};
      const double scale = ratio_or_zero(total.true_positives, total.false_positives) / at.true_positives;
      return {std::max(1 - scale * (total.true_positives - at.true_positives), 0.0), 1 - scale * at.false_positives};
    };
    const auto [right, a] = point(low);
    const auto [left, b] = point(high);
    if (interpolates) return (right - left) * (a + b) / 2;
    return (right - left) * (options_.summation_method == "minoring" ? std::min(a, b) : std::max(a, b));
  }

  AUCOptions options_;
  std::optional<std::int64_t> num_labels_;  // Only Keras needs it.
};

const Registration<AucMetric> auc_registration{"AUC"};

}  // namespace

AUC::AUC(const AUCOptions& options) : Metric(std::make_shared<AucMetric>(options)) {}

}  // namespace kerata::metrics
