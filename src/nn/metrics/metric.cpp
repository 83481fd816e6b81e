#include "kerata/metric.h"

#include <algorithm>
#include <cctype>

#include <numeric>
#include "core/format.h"
#include "kerata/function.h"
#include "kerata/metrics.h"
#include "nn/losses/keras_loss.h"
#include "nn/metrics/keras_metric.h"
#include "nn/python_values.h"
#include "tensor/ops/gathers.h"

namespace kerata {
namespace metrics {

Tensors MeanMetric::sums(const Tensor& y_true, const Tensor& y_pred, const Tensor& weight) const {
  Tensor scores = cast(values(y_true, y_pred), DType::Float32);
  expect_value_per_row(scores, y_pred);
  // As in Keras, an ignored label is counted, and scores nothing.
  if (targets() == Targets::ClassNumbers && y_true.mask().defined()) scores = where(y_true.mask(), scores, 0);
  const Tensor spread = over_leading_axes(weight, scores, "sample_weight or a mask");
  const auto sum_of_row_means = [](const Tensor& x) {
    const std::int64_t per_row = x.shape().slice(1).elements();
    return per_row == 1 ? sum(x) : sum(x) / per_row;
  };
  return {sum_of_row_means(where(spread != 0, scores * spread, 0)), sum_of_row_means(spread)};
}

double ListMetric::result(const Arrays& sums) const {
  const std::vector<double> values = results(sums);
  return ratio_or_zero(std::accumulate(values.begin(), values.end(), 0.0), values.size());
}

// Adding into bins is the transpose of looking bins up.
Tensor histogram(const Tensor& bins, const Tensor& weights, std::int64_t count) {
  return grad([&](const Tensor& table) { return sum(tensor::take_clamped(table, bins) * weights); })(zeros({count}));
}

Tensor only_class(const Tensor& x, std::optional<std::int64_t> class_id) {
  if (class_id >= x.shape()[-1]) reject("class_id is {}, but there are {} classes", *class_id, x.shape()[-1]);
  return class_id ? slice(x, -1, *class_id, *class_id + 1) : x;
}

double MeanMetric::result(const Arrays& sums) const { return ratio_or_zero(sums[0].item(), sums[1].item()); }

}  // namespace metrics

namespace {

class LambdaMetric : public metrics::MeanMetric {
 public:
  LambdaMetric(std::string given_name, ScoreFunction body)
      : MeanMetric(std::move(given_name), "lambda"), body_(std::move(body)) {}
  std::optional<bool> higher_is_better() const override { return {}; }

 private:
  Tensor values(const Tensor& y_true, const Tensor& y_pred) const override { return body_(y_true, y_pred); }

  ScoreFunction body_;
};

// "accuracy", until the shapes say which one is meant.
class UnresolvedAccuracy : public metrics::MeanMetric {
 public:
  explicit UnresolvedAccuracy(const std::string& name) : MeanMetric(name, "accuracy") {}
  std::string class_name() const override { return name; }

 private:
  Tensor values(const Tensor& /*y_true*/, const Tensor& /*y_pred*/) const override {
    reject("the form of '{}' depends on the shapes; call resolve() first", name);
  }
};

bool is_unresolved(const Metric& metric) { return metric && dynamic_cast<UnresolvedAccuracy*>(&metric.impl()); }

Handle<MetricImpl> metric_named(const std::string& name) {
  std::string lower = name;
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  if (lower == "accuracy" || lower == "acc") return std::make_shared<UnresolvedAccuracy>(name);
  Handle<MetricImpl> metric(name);
  metric.impl().name = name;
  return metric;
}

}  // namespace

Metric::Metric(const std::string& name) : Handle(metric_named(name)) {}

Metric::Metric(std::string name, ScoreFunction body)
    : Handle(std::make_shared<LambdaMetric>(std::move(name), std::move(body))) {}

Metric Metric::resolve(const Shape& y_true, const Shape& y_pred) const {
  if (!is_unresolved(*this)) return *this;
  const auto choose = [&]() -> Metric {
    if (y_pred.rank() < 2 || y_pred[-1] == 1) return metrics::BinaryAccuracy({.name = name()});
    if (y_true.rank() < y_pred.rank() || y_true[-1] == 1) return metrics::SparseCategoricalAccuracy({.name = name()});
    return metrics::CategoricalAccuracy({.name = name()});
  };
  Metric resolved = choose();
  resolved.output_ = output_;
  return resolved;
}

Config to_config(const Metric& metric) {
  return is_unresolved(metric) ? Config(metric.name()) : to_config(static_cast<const Handle<MetricImpl>&>(metric));
}

void from_config(const Config& config, Metric& metric) {
  if (const std::optional<std::string> name = function_name(config)) {
    metric = Metric(*name);
  } else {
    from_config(unwrap_function(config, "MeanMetricWrapper"), static_cast<Handle<MetricImpl>&>(metric));
  }
}

}  // namespace kerata
