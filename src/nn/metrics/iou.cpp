#include "kerata/metrics.h"
#include "nn/losses/keras_loss.h"
#include "nn/metrics/keras_metric.h"
#include "nn/ranges.h"

namespace kerata::metrics {
namespace {

constexpr std::int64_t kMostClasses = 1'000'000;

class IoUMetric : public KerasMetric {
 public:
  IoUMetric(const char* default_name, std::int64_t classes, std::optional<std::vector<std::int64_t>> chosen,
            bool one_hot, const IoUOptions& options)
      : KerasMetric(options.name, default_name),
        classes_(classes),
        chosen_(std::move(chosen)),
        one_hot_(one_hot),
        ignored_(options.ignore_class),
        sparse_true_(options.sparse_y_true.value_or(!one_hot)),
        sparse_predicted_(options.sparse_y_pred.value_or(!one_hot)) {}

  void check() const override {
    if (classes_ < 1 || classes_ > kMostClasses)
      reject("num_classes must be from 1 to {}, found {}", kMostClasses, classes_);
    for (const std::int64_t id : chosen_.value_or(std::vector<std::int64_t>())) {
      if (id < 0 || id >= classes_) reject("target_class_ids has {}, but there are {} classes", id, classes_);
    }
    if (one_hot_ && sparse_true_) reject("the targets of this form are one-hot, so sparse_y_true cannot be set");
  }
  Targets targets() const override {
    if (sparse_true_) return sparse_predicted_ ? Targets::Numbers : Targets::ClassNumbers;
    return sparse_predicted_ ? Targets::Any : Targets::OneHot;
  }
  std::optional<std::int64_t> ignored_class() const override { return ignored_; }

  // By class: the intersection, and the sizes of both sides. As in Keras, a number that is no class is left out.
  Tensors sums(const Tensor& y_true, const Tensor& y_pred, const Tensor& weight) const override {
    const Tensor actual = sparse_true_ ? cast(y_true, DType::Int32) : argmax(y_true, -1);
    const Tensor answers = predicted_classes(y_pred);
    if (answers.shape().elements() != actual.shape().elements()) {
      reject("expected a target for each prediction, found the shapes {} and {}", y_true.shape(), y_pred.shape());
    }
    const Tensor predicted = reshape(answers, actual.shape());
    Tensor counts = (minimum(actual, predicted) >= 0) & (maximum(actual, predicted) < classes_);
    if (ignored_) counts = counts & (actual != *ignored_);
    if (targets() == Targets::ClassNumbers && y_true.mask().defined()) counts = counts & y_true.mask();
    const Tensor weights = where(counts, over_leading_axes(weight, actual, "sample_weight or a mask"), 0);
    return {histogram(actual, where(actual == predicted, weights, 0), classes_),
            histogram(actual, weights, classes_) + histogram(predicted, weights, classes_)};
  }

  double result(const Arrays& sums) const override {
    double total = 0, present = 0;
    for (std::int64_t i = 0; i < (chosen_ ? std::ssize(*chosen_) : classes_); ++i) {
      const std::int64_t id = chosen_ ? (*chosen_)[i] : i;
      const double both = sums[0].at(id), either = sums[1].at(id) - both;
      total += ratio_or_zero(both, either);
      present += either > 0 ? 1 : 0;
    }
    return ratio_or_zero(total, present);
  }

 protected:
  virtual Tensor predicted_classes(const Tensor& y_pred) const {
    return sparse_predicted_ ? cast(y_pred, DType::Int32) : argmax(y_pred, -1);
  }
  void describe_chosen(Fields& fields) {
    if (chosen_) fields("target_class_ids", *chosen_);
  }

 private:
  void describe_options(Fields& fields) override {
    fields("num_classes", classes_);
    describe_chosen(fields);
    fields("ignore_class", ignored_);
    if (!one_hot_) fields("sparse_y_true", sparse_true_);
    fields("sparse_y_pred", sparse_predicted_);
    fields.fixed("axis", -1);
  }

  std::int64_t classes_;
  std::optional<std::vector<std::int64_t>> chosen_;  // By default all.
  bool one_hot_;
  std::optional<std::int64_t> ignored_;
  bool sparse_true_, sparse_predicted_;
};

template <bool kOneHot>
struct ChosenIoUMetric : IoUMetric {
  explicit ChosenIoUMetric(std::int64_t classes = 0, std::vector<std::int64_t> chosen = {},
                           const IoUOptions& options = {})
      : IoUMetric(kOneHot ? "one_hot_io_u" : "io_u", classes, std::move(chosen), kOneHot, options) {}
};

template <bool kOneHot>
struct MeanIoUMetric : IoUMetric {
  explicit MeanIoUMetric(std::int64_t classes = 0, const IoUOptions& options = {})
      : IoUMetric(kOneHot ? "one_hot_mean_io_u" : "mean_io_u", classes, std::nullopt, kOneHot, options) {}
};

class BinaryIoUMetric : public IoUMetric {
 public:
  explicit BinaryIoUMetric(const BinaryIoUOptions& options = {})
      : IoUMetric("binary_io_u", 2, options.target_class_ids, false, {.name = options.name}),
        threshold_(options.threshold) {}

 private:
  Tensor predicted_classes(const Tensor& y_pred) const override { return cast(y_pred >= threshold_, DType::Int32); }
  void describe_options(Fields& fields) override {
    describe_chosen(fields);
    fields("threshold", threshold_);
  }

  double threshold_;
};

const Registration<ChosenIoUMetric<false>> iou_registration{"IoU"};
const Registration<ChosenIoUMetric<true>> one_hot_iou_registration{"OneHotIoU"};
const Registration<MeanIoUMetric<false>> mean_iou_registration{"MeanIoU"};
const Registration<MeanIoUMetric<true>> one_hot_mean_iou_registration{"OneHotMeanIoU"};
const Registration<BinaryIoUMetric> binary_iou_registration{"BinaryIoU"};

}  // namespace

IoU::IoU(std::int64_t num_classes, std::vector<std::int64_t> target_class_ids, const IoUOptions& options)
    : Metric(std::make_shared<ChosenIoUMetric<false>>(num_classes, std::move(target_class_ids), options)) {}
MeanIoU::MeanIoU(std::int64_t num_classes, const IoUOptions& options)
    : Metric(std::make_shared<MeanIoUMetric<false>>(num_classes, options)) {}
OneHotIoU::OneHotIoU(std::int64_t num_classes, std::vector<std::int64_t> target_class_ids, const IoUOptions& options)
    : Metric(std::make_shared<ChosenIoUMetric<true>>(num_classes, std::move(target_class_ids), options)) {}
OneHotMeanIoU::OneHotMeanIoU(std::int64_t num_classes, const IoUOptions& options)
    : Metric(std::make_shared<MeanIoUMetric<true>>(num_classes, options)) {}
BinaryIoU::BinaryIoU(const BinaryIoUOptions& options) : Metric(std::make_shared<BinaryIoUMetric>(options)) {}

}  // namespace kerata::metrics
