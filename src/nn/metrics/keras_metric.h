#pragma once

#include <string>

#include "kerata/metric.h"

namespace kerata::metrics {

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

// A metric over no rows is 0, as in Keras.
inline double ratio_or_zero(double part, double whole) { return whole == 0 ? 0 : part / whole; }

}  // namespace kerata::metrics
