#pragma once

#include <optional>
#include <string>

#include "kerata/loss.h"

namespace kerata {

/// A metric is a few sums over the rows, and a formula. So it holds no state, and adds up over batches and replicas.
class MetricImpl : public Component {
 public:
  using Family = MetricImpl;
  static constexpr std::string_view kNoun = "metric", kModule = "keras.metrics";

  /// One batch's float32 sums, from aligned targets and predictions. `weight` is float32, runs over the leading axes,
  /// and is 0 for a row that is padding or masked.
  virtual Tensors sums(const Tensor& y_true, const Tensor& y_pred, const Tensor& weight) const = 0;
  /// The metric's value, from the totals of `sums` over the batches and replicas.
  virtual double result(const Arrays& sums) const = 0;
  /// For a metric with a value for each threshold or class. The logs have several as "name[0]", "name[1]" and so on.
  virtual std::vector<double> results(const Arrays& sums) const { return {result(sums)}; }
  virtual Targets targets() const { return Targets::Any; }
  /// A class number that `sums` gets as 0, with a mask on the targets that is false there.
  virtual std::optional<std::int64_t> ignored_class() const { return {}; }
  /// For callbacks that watch it. Empty if that is not known.
  virtual std::optional<bool> higher_is_better() const { return {}; }

  /// What the logs call it.
  std::string name;
};

/// A metric: one of the classes in metrics.h, a Keras name, or a lambda of `(y_true, y_pred)` whose mean is wanted.
class Metric : public Handle<MetricImpl> {
 public:
  using Handle::Handle;
  /// The logs use `name` as it is spelled here. "accuracy" takes the form that suits the targets.
  Metric(const char* name) : Metric(std::string(name)) {}
  Metric(const std::string& name);
  /// The mean of `body`, which the logs call `name`.
  Metric(std::string name, ScoreFunction body);
  template <class Lambda>
    requires std::is_invocable_r_v<Tensor, Lambda, Tensor, Tensor>
  Metric(Lambda body) : Metric("lambda", std::move(body)) {}

  const std::string& name() const { return impl().name; }

  /// In a model with several outputs, the same metric for only one of them.
  Metric for_output(int index) const {
    Metric metric = *this;
    metric.output_ = index;
    return metric;
  }
  /// What `for_output` was given, if anything.
  std::optional<int> output() const { return output_; }

  /// The metric to use for these shapes: this one, unless its form depends on them, as that of "accuracy" does.
  Metric resolve(const Shape& y_true, const Shape& y_pred) const;

 private:
  std::optional<int> output_;
};

/// "accuracy" is written as that name, so that it again takes the form that suits the targets.
Config to_config(const Metric& metric);
/// Also reads Keras's forms of a plain function.
void from_config(const Config& config, Metric& metric);

}  // namespace kerata
