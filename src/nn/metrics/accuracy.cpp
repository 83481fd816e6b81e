#include "kerata/metrics.h"
#include "nn/losses/keras_loss.h"
#include "nn/metrics/keras_metric.h"
#include "nn/ranges.h"

namespace kerata::metrics {
namespace {

class ExactAccuracyMetric : public MeanMetric {
 public:
  explicit ExactAccuracyMetric(const MetricOptions& options = {}) : MeanMetric(options.name, "accuracy") {}
  Targets targets() const override { return Targets::Numbers; }

 private:
  Tensor values(const Tensor& y_true, const Tensor& y_pred) const override { return y_true == y_pred; }
};

class BinaryAccuracyMetric : public MeanMetric {
 public:
  explicit BinaryAccuracyMetric(const BinaryAccuracyOptions& options = {})
      : MeanMetric(options.name, "binary_accuracy"), threshold_(options.threshold) {}
  // Not Binary: Keras users ask for "accuracy" on any model with one output, and that is no reason to refuse its data.
  Targets targets() const override { return Targets::Numbers; }

 private:
  void describe_options(Fields& fields) override { fields("threshold", threshold_); }
  Tensor values(const Tensor& y_true, const Tensor& y_pred) const override {
    return y_true == cast(y_pred > threshold_, DType::Float32);
  }

  double threshold_;
};

template <Targets kTargets>
Tensor class_numbers(const Tensor& y_true) {
  return kTargets == Targets::OneHot ? argmax(y_true) : y_true;
}

template <Targets kTargets>
class ClassAccuracyMetric : public MeanMetric {
 public:
  explicit ClassAccuracyMetric(const MetricOptions& options = {})
      : MeanMetric(options.name, kTargets == Targets::OneHot ? "categorical_accuracy" : "sparse_categorical_accuracy") {
  }
  Targets targets() const override { return kTargets; }

 private:
  Tensor values(const Tensor& y_true, const Tensor& y_pred) const override {
    return class_numbers<kTargets>(y_true) == tensor::best_class(y_pred);
  }
};

template <Targets kTargets>
class TopKAccuracyMetric : public MeanMetric {
 public:
  explicit TopKAccuracyMetric(const TopKOptions& options = {})
      : MeanMetric(options.name,
                   kTargets == Targets::OneHot ? "top_k_categorical_accuracy" : "sparse_top_k_categorical_accuracy"),
        k_(options.k) {}

  void check() const override { expect_at_least("k", k_, 1); }
  Targets targets() const override { return kTargets; }

 private:
  void describe_options(Fields& fields) override {
    fields("k", k_);
    fields.fixed("from_sorted_ids", false);
  }
  Tensor values(const Tensor& y_true, const Tensor& y_pred) const override {
    const Tensor right = tensor::score_of_class(y_pred, class_numbers<kTargets>(y_true));
    const Tensor higher = sum(cast(y_pred > expand_dims(right, -1), DType::Float32), -1);
    return (higher < static_cast<double>(k_)) & isfinite(right);
  }

  std::int64_t k_;
};

const Registration<ExactAccuracyMetric> accuracy_registration{"Accuracy"};
const Registration<BinaryAccuracyMetric> binary_accuracy_registration{"BinaryAccuracy"};
const Registration<ClassAccuracyMetric<Targets::OneHot>> categorical_accuracy_registration{"CategoricalAccuracy"};
const Registration<ClassAccuracyMetric<Targets::ClassNumbers>> sparse_accuracy_registration{
    "SparseCategoricalAccuracy"};
const Registration<TopKAccuracyMetric<Targets::OneHot>> top_k_registration{"TopKCategoricalAccuracy"};
const Registration<TopKAccuracyMetric<Targets::ClassNumbers>> sparse_top_k_registration{
    "SparseTopKCategoricalAccuracy"};

}  // namespace

Accuracy::Accuracy(const MetricOptions& options) : Metric(std::make_shared<ExactAccuracyMetric>(options)) {}
BinaryAccuracy::BinaryAccuracy(const BinaryAccuracyOptions& options)
    : Metric(std::make_shared<BinaryAccuracyMetric>(options)) {}
CategoricalAccuracy::CategoricalAccuracy(const MetricOptions& options)
    : Metric(std::make_shared<ClassAccuracyMetric<Targets::OneHot>>(options)) {}
SparseCategoricalAccuracy::SparseCategoricalAccuracy(const MetricOptions& options)
    : Metric(std::make_shared<ClassAccuracyMetric<Targets::ClassNumbers>>(options)) {}
TopKCategoricalAccuracy::TopKCategoricalAccuracy(const TopKOptions& options)
    : Metric(std::make_shared<TopKAccuracyMetric<Targets::OneHot>>(options)) {}
SparseTopKCategoricalAccuracy::SparseTopKCategoricalAccuracy(const TopKOptions& options)
    : Metric(std::make_shared<TopKAccuracyMetric<Targets::ClassNumbers>>(options)) {}

}  // namespace kerata::metrics
