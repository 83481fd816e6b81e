#include "kerata/losses.h"
#include "nn/losses/keras_loss.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

constexpr double kLeastLog = -1e30;

Tensor clip_probability(const Tensor& p) { return clip(p, kKerasEpsilon, 1 - kKerasEpsilon); }

// A clipped probability would give a saturated output a wrong loss and no gradient, so these work from its logits.
// Sigmoids are scaled to add up to 1, as Keras scales any probabilities. The floor keeps 0 times log 0 at 0.
Tensor log_distribution(const Tensor& y_pred) {
  const Tensor logits = y_pred.logits();
  return maximum(log_softmax(y_pred.link() == Link::Sigmoid ? -softplus(-logits) : logits), kLeastLog);
}

// The logarithm of p / (1 - p).
Tensor log_odds(const Tensor& y_pred) {
  if (y_pred.link() != Link::Softmax) return clip(y_pred.logits(), kLeastLog, -kLeastLog);
  // Only the largest probability can be too near 1 to subtract. The others add up to what it lacks.
  const Tensor log_p = log_distribution(y_pred);
  const Tensor is_largest = iota(log_p.shape(), -1) == expand_dims(argmax(log_p), -1);
  const Tensor others = where(is_largest, kLeastLog, log_p), second = stop_gradient(max(others, -1, true));
  const Tensor log_of_others = second + log(sum(exp(others - second), -1, true));
  return log_p - where(is_largest, log_of_others, log1p(-exp(others)));
}

class CrossentropyLoss : public KerasLoss {
 public:
  explicit CrossentropyLoss(const CrossentropyOptions& options = {})
      : KerasLoss(options.reduction), from_logits_(options.from_logits), smoothing_(options.label_smoothing) {}

  void describe_options(Fields& fields) override {
    fields("from_logits", from_logits_);
    // The sparse form has this key only in the latest versions of Keras 3.
    if (fields.reading() || smoothing_ != 0) fields("label_smoothing", smoothing_);
    fields.fixed("axis", -1);
    fields.fixed("ignore_class", {});
  }
  void check_options() const override { expect_fraction("label_smoothing", smoothing_); }
  bool from_logits() const override { return from_logits_; }

 protected:
  bool smooths() const { return smoothing_ != 0; }
  Tensor smoothed(const Tensor& y_true, std::int64_t classes) const {
    return smooths() ? y_true * (1 - smoothing_) + smoothing_ / classes : y_true;
  }

  Tensor categorical(const Tensor& y_true, const Tensor& y_pred) const {
    return -sum(smoothed(y_true, y_pred.shape()[-1]) * log_probabilities(y_pred), -1);
  }

  Tensor log_probabilities(const Tensor& y_pred) const {
    if (from_logits_) return log_softmax(logits_of(y_pred));
    if (y_pred.logits().defined()) return log_distribution(y_pred);
    return log(clip_probability(y_pred / sum(y_pred, -1, /*keepdims=*/true)));
  }

 private:
  bool from_logits_;
  double smoothing_;
};

struct BinaryCrossentropyLoss : CrossentropyLoss {
  using CrossentropyLoss::CrossentropyLoss;

  Targets targets() const override { return Targets::Binary; }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    const Tensor target = smoothed(y_true, 2);
    // A softmax over one class is 1 whatever went into it.
    const bool has_odds = y_pred.logits().defined() && (y_pred.link() != Link::Softmax || y_pred.shape()[-1] > 1);
    if (from_logits() || has_odds) {
      const Tensor logits = from_logits() ? logits_of(y_pred) : log_odds(y_pred);
      return mean(target * softplus(-logits) + (1 - target) * softplus(logits), -1);
    }
    const Tensor p = clip_probability(y_pred);
    return -mean(target * log(p) + (1 - target) * log(1 - p), -1);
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
    if (from_logits() || y_pred.logits().defined()) return -score_of_class(log_probabilities(y_pred), y_true);
    return -log(clip_probability(score_of_class(y_pred, y_true) / sum(y_pred, -1)));
  }
};

const Registration<BinaryCrossentropyLoss> binary_crossentropy_registration{"BinaryCrossentropy", "bce"};
const Registration<CategoricalCrossentropyLoss> categorical_crossentropy_registration{"CategoricalCrossentropy"};
const Registration<SparseCrossentropyLoss> sparse_crossentropy_registration{"SparseCategoricalCrossentropy"};

}  // namespace

Tensor score_of_class(const Tensor& scores, const Tensor& labels) {
  return sum(where(iota(scores.shape(), scores.rank() - 1) == expand_dims(labels, -1), scores, 0), -1);
}

BinaryCrossentropy::BinaryCrossentropy(const CrossentropyOptions& options)
    : Loss(std::make_shared<BinaryCrossentropyLoss>(options)) {}
CategoricalCrossentropy::CategoricalCrossentropy(const CrossentropyOptions& options)
    : Loss(std::make_shared<CategoricalCrossentropyLoss>(options)) {}
SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(const CrossentropyOptions& options)
    : Loss(std::make_shared<SparseCrossentropyLoss>(options)) {}

}  // namespace kerata
