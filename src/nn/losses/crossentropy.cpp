#include "kerata/losses.h"
#include "nn/losses/keras_loss.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class CrossentropyLoss : public KerasLoss {
 public:
  explicit CrossentropyLoss(const CrossentropyOptions& options = {})
      : KerasLoss(options.reduction),
        from_logits_(options.from_logits),
        smoothing_(options.label_smoothing),
        ignored_(options.ignore_class) {}

  void describe_options(Fields& fields) override {
    fields("from_logits", from_logits_);
    // The sparse form has this key only in the latest versions of Keras 3.
    fields.unless("label_smoothing", smoothing_, 0);
    fields.fixed("axis", -1);
    fields.unless("ignore_class", ignored_, {});
  }
  void check_options() const override {
    expect_fraction("label_smoothing", smoothing_);
    if (ignored_ && targets() != Targets::ClassNumbers) reject("ignore_class is for the sparse form");
  }
  std::optional<std::int64_t> ignored_class() const override { return ignored_; }
  bool from_logits() const override { return from_logits_; }

 protected:
  bool smooths() const { return smoothing_ != 0; }
  Tensor smoothed(const Tensor& y_true, std::int64_t classes) const {
    return smooths() ? y_true * (1 - smoothing_) + smoothing_ / classes : y_true;
  }

  Tensor categorical(const Tensor& y_true, const Tensor& y_pred) const {
    return categorical_crossentropy(smoothed(y_true, y_pred.shape()[-1]), y_pred, from_logits_);
  }

 private:
  bool from_logits_;
  double smoothing_;
  std::optional<std::int64_t> ignored_;
};

struct BinaryCrossentropyLoss : CrossentropyLoss {
  using CrossentropyLoss::CrossentropyLoss;

  Targets targets() const override { return Targets::Binary; }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return mean(binary_crossentropy(smoothed(y_true, 2), y_pred, from_logits()), -1);
  }
};

struct CategoricalCrossentropyLoss : CrossentropyLoss {
  using CrossentropyLoss::CrossentropyLoss;

  Targets targets() const override { return Targets::OneHot; }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override { return categorical(y_true, y_pred); }
};

struct SparseCrossentropyLoss : CrossentropyLoss {
  using CrossentropyLoss::CrossentropyLoss;

  Targets targets() const override { return Targets::ClassNumbers; }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    if (smooths()) return categorical(one_hot(y_true, y_pred.shape()[-1]), y_pred);
    return tensor::crossentropy_of_labels(y_true, y_pred, from_logits());
  }
};

const Registration<BinaryCrossentropyLoss> binary_crossentropy_registration{"BinaryCrossentropy", "bce"};
const Registration<CategoricalCrossentropyLoss> categorical_crossentropy_registration{"CategoricalCrossentropy"};
const Registration<SparseCrossentropyLoss> sparse_crossentropy_registration{"SparseCategoricalCrossentropy"};

}  // namespace

BinaryCrossentropy::BinaryCrossentropy(const CrossentropyOptions& options)
    : Loss(std::make_shared<BinaryCrossentropyLoss>(options)) {}
CategoricalCrossentropy::CategoricalCrossentropy(const CrossentropyOptions& options)
    : Loss(std::make_shared<CategoricalCrossentropyLoss>(options)) {}
SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(const CrossentropyOptions& options)
    : Loss(std::make_shared<SparseCrossentropyLoss>(options)) {}

}  // namespace kerata
