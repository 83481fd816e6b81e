#pragma once

#include <string>

#include "kerata/metric.h"

namespace kerata::metrics {

inline constexpr std::int64_t kMostThresholds = 1'000'000;

// A metric that Keras has a class for, with the config keys that those share.
class KerasMetric : public MetricImpl {
 public:
  KerasMetric(std::string given_name, const char* default_name) {
    name = given_name.empty() ? default_name : std::move(given_name);
  }

  void describe(Fields& fields) final {
    fields("name", name);
    fields.ignored("dtype");
    describe_options(fields);
  }
  std::optional<bool> higher_is_better() const override { return true; }

 private:
  virtual void describe_options(Fields& /*fields*/) {}
};

// The weighted mean over the rows of each row's mean value.
class MeanMetric : public KerasMetric {
 public:
  using KerasMetric::KerasMetric;

  Tensors sums(const Tensor& y_true, const Tensor& y_pred, const Tensor& weight) const final;
  double result(const Arrays& sums) const override;

 private:
  // One or more for each row, of any type.
  virtual Tensor values(const Tensor& y_true, const Tensor& y_pred) const = 0;
};

// A metric that may have several values. As one number it is their mean.
class ListMetric : public KerasMetric {
 public:
  using KerasMetric::KerasMetric;

  std::vector<double> results(const Arrays& sums) const override = 0;
  double result(const Arrays& sums) const final;
};

// The sum of the weights in each of `count` bins.
Tensor histogram(const Tensor& bins, const Tensor& weights, std::int64_t count);

// `x`, or that class alone of its last axis.
Tensor only_class(const Tensor& x, std::optional<std::int64_t> class_id);

// A metric over no rows is 0, as in Keras.
inline double ratio_or_zero(double part, double whole) { return whole == 0 ? 0 : part / whole; }

}  // namespace kerata::metrics
