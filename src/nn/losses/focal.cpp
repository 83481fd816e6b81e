#include "kerata/losses.h"
#include "nn/losses/keras_loss.h"
#include "nn/python_values.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class BinaryFocalLoss : public KerasLoss {
 public:
  explicit BinaryFocalLoss(BinaryFocalCrossentropyOptions options = {})
      : KerasLoss(options.reduction), options_(std::move(options)) {}

  void describe_options(Fields& fields) override {
    fields("apply_class_balancing", options_.apply_class_balancing);
    fields("alpha", options_.alpha);
    fields("gamma", options_.gamma);
    fields("from_logits", options_.from_logits);
    fields("label_smoothing", options_.label_smoothing);
    fields.fixed("axis", -1);
  }
  void check_options() const override {
    expect_at_least("gamma", options_.gamma, 0);
    expect_fraction("label_smoothing", options_.label_smoothing);
  }
  Targets targets() const override { return Targets::Binary; }
  bool from_logits() const override { return options_.from_logits; }

  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    const Tensor target = y_true * (1 - options_.label_smoothing) + options_.label_smoothing / 2;
    const Tensor p = options_.from_logits ? sigmoid(tensor::logits_of(y_pred)) : y_pred;
    const Tensor wrong = 1 - (target * p + (1 - target) * (1 - p));
    Tensor losses = power(wrong, options_.gamma) * binary_crossentropy(target, y_pred, options_.from_logits);
    if (options_.apply_class_balancing)
      losses = losses * (target * options_.alpha + (1 - target) * (1 - options_.alpha));
    return mean(losses, -1);
  }

 private:
  BinaryFocalCrossentropyOptions options_;
};

template <Targets kTargets>
class ClassFocalLoss : public KerasLoss {
 public:
  explicit ClassFocalLoss(FocalCrossentropyOptions options = {})
      : KerasLoss(options.reduction), options_(std::move(options)) {}

  void describe_options(Fields& fields) override {
    Config alpha = options_.alpha.size() == 1 ? Config(options_.alpha[0]) : to_config(options_.alpha);
    fields("alpha", alpha);
    from_config(unwrap_array(alpha), options_.alpha);
    fields("gamma", options_.gamma);
    fields("from_logits", options_.from_logits);
    fields.unless("label_smoothing", options_.label_smoothing, 0);
    fields.unless("ignore_class", options_.ignore_class, {});
    fields.fixed("axis", -1);
  }
  void check_options() const override {
    expect_at_least("gamma", options_.gamma, 0);
    expect_fraction("label_smoothing", options_.label_smoothing);
    if (kIsSparse && options_.label_smoothing != 0) reject("label_smoothing is for one-hot targets");
    if (!kIsSparse && options_.ignore_class) reject("ignore_class is for the sparse form");
  }
  Targets targets() const override { return kTargets; }
  bool from_logits() const override { return options_.from_logits; }
  std::optional<std::int64_t> ignored_class() const override { return options_.ignore_class; }

  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    const std::int64_t classes = y_pred.shape()[-1], factors = std::ssize(options_.alpha);
    if (factors != 1 && factors != classes) reject("alpha has {} factors, but there are {} classes", factors, classes);
    const Tensor target = kIsSparse ? one_hot(y_true, classes)
                                    : y_true * (1 - options_.label_smoothing) + options_.label_smoothing / classes;
    const Tensor scores = options_.from_logits ? softmax(tensor::logits_of(y_pred)) : y_pred;
    const Tensor p = clip(scores / sum(scores, -1, true), kKerasEpsilon, 1 - kKerasEpsilon);
    const Tensor alpha = Array({factors}, std::vector<float>(options_.alpha.begin(), options_.alpha.end()));
    return -sum(alpha * power(1 - p, options_.gamma) * target * log(p), -1);
  }

 private:
  static constexpr bool kIsSparse = kTargets == Targets::ClassNumbers;
  FocalCrossentropyOptions options_;
};

class GeneralizedLoss : public KerasLoss {
 public:
  explicit GeneralizedLoss(GeneralizedCrossEntropyOptions options = {})
      : KerasLoss(options.reduction), options_(std::move(options)) {}

  void describe_options(Fields& fields) override { fields("q", options_.q); }
  void check_options() const override {
    expect_positive("q", options_.q);
    expect_below_one("q", options_.q);
  }
  Targets targets() const override { return Targets::ClassNumbers; }

  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return (1 - power(tensor::score_of_class(y_pred, y_true), options_.q)) / options_.q;
  }

 private:
  GeneralizedCrossEntropyOptions options_;
};

const Registration<BinaryFocalLoss> binary_focal_registration{"BinaryFocalCrossentropy"};
const Registration<ClassFocalLoss<Targets::OneHot>> categorical_focal_registration{"CategoricalFocalCrossentropy"};
const Registration<ClassFocalLoss<Targets::ClassNumbers>> sparse_focal_registration{
    "SparseCategoricalFocalCrossentropy"};
const Registration<GeneralizedLoss> generalized_registration{"CategoricalGeneralizedCrossEntropy"};

}  // namespace

BinaryFocalCrossentropy::BinaryFocalCrossentropy(const BinaryFocalCrossentropyOptions& options)
    : Loss(std::make_shared<BinaryFocalLoss>(options)) {}
CategoricalFocalCrossentropy::CategoricalFocalCrossentropy(const FocalCrossentropyOptions& options)
    : Loss(std::make_shared<ClassFocalLoss<Targets::OneHot>>(options)) {}
SparseCategoricalFocalCrossentropy::SparseCategoricalFocalCrossentropy(const FocalCrossentropyOptions& options)
    : Loss(std::make_shared<ClassFocalLoss<Targets::ClassNumbers>>(options)) {}
CategoricalGeneralizedCrossEntropy::CategoricalGeneralizedCrossEntropy(const GeneralizedCrossEntropyOptions& options)
    : Loss(std::make_shared<GeneralizedLoss>(options)) {}

}  // namespace kerata
