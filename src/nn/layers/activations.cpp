#include "kerata/layers/activations.h"

#include <cmath>

#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "nn/layers/numbers.h"

namespace kerata {
namespace {

class ActivationLayer : public UnaryLayer {
 public:
  explicit ActivationLayer(ActivationFunction activation = {}) : activation_(std::move(activation)) {}

  void describe_options(Fields& fields) override { fields("activation", activation_); }
  Tensor call(const Tensor& x, Call& /*call*/) const override { return activation_(x); }
  bool keeps_mask() const override { return true; }

 private:
  ActivationFunction activation_;
};

class ReLULayer : public UnaryLayer {
 public:
  explicit ReLULayer(ReLUOptions options = {}) : options_(std::move(options)) {}

  void describe_options(Fields& fields) override {
    describe_numbers(fields, "max_value", options_.max_value);
    describe_numbers(fields, "negative_slope", options_.negative_slope);
    describe_numbers(fields, "threshold", options_.threshold);
  }

  void check() const override {
    expect_at_least("max_value", options_.max_value.value_or(0), 0);
    expect_at_least("negative_slope", options_.negative_slope, 0);
    expect_at_least("threshold", options_.threshold, 0);
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const double slope = options_.negative_slope, threshold = options_.threshold;
    // The two forms differ in their gradient at 0, and Keras makes the same choice.
    if (slope != 0 && threshold == 0 && !options_.max_value) return leaky_relu(x, slope);
    Tensor y = threshold == 0 ? relu(x) : where(x <= threshold, 0.0, x);
    if (options_.max_value) y = where(y >= *options_.max_value, *options_.max_value, y);
    return slope == 0 ? y : y - relu(threshold - x) * slope;
  }

  bool keeps_mask() const override { return true; }

 private:
  ReLUOptions options_;
};

class LeakyReLULayer : public UnaryLayer {
 public:
  explicit LeakyReLULayer(double slope = 0.3) : slope_(slope) {}

  void describe_options(Fields& fields) override {
    if (fields.reading()) describe_numbers(fields, "alpha", slope_);  // Keras 2's name.
    describe_numbers(fields, "negative_slope", slope_);
  }

  void check() const override { expect_at_least("negative_slope", slope_, 0); }
  Tensor call(const Tensor& x, Call& /*call*/) const override { return leaky_relu(x, slope_); }
  bool keeps_mask() const override { return true; }

 private:
  double slope_;
};

class ELULayer : public UnaryLayer {
 public:
  explicit ELULayer(double alpha = 1) : alpha_(alpha) {}

  void describe_options(Fields& fields) override { describe_numbers(fields, "alpha", alpha_); }

  void check() const override {
    if (!std::isfinite(alpha_)) reject("alpha must be finite, found {}", alpha_);
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override { return elu(x, alpha_); }
  bool keeps_mask() const override { return true; }

 private:
  double alpha_;
};

class PReLULayer : public UnaryLayer {
 public:
  explicit PReLULayer(PReLUOptions options = {}) : options_(std::move(options)) {}

  void describe_options(Fields& fields) override {
    fields("alpha_initializer", options_.alpha_initializer);
    fields("alpha_regularizer", options_.alpha_regularizer);
    fields("alpha_constraint", options_.alpha_constraint);
    std::optional<Axes> shared = options_.shared_axes.empty() ? std::nullopt : std::optional(options_.shared_axes);
    fields("shared_axes", shared);
    options_.shared_axes = shared.value_or(Axes());
  }

  void build(const Shape& input) override {
    const Shape shape = shape_of_alpha(input);
    if (!shape.is_known()) reject("expected a known size on each axis that is not in shared_axes, found {}", input);
    alpha_ =
        add_weight("alpha", shape, {options_.alpha_initializer, options_.alpha_regularizer, options_.alpha_constraint});
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    if (shape_of_alpha(x.shape()) != alpha_.shape()) {
      reject("expected an input that suits an alpha of shape {}, found {}", alpha_.shape(), x.shape());
    }
    return relu(x) - alpha_ * relu(-x);
  }

  bool keeps_mask() const override { return true; }

 private:
  Shape shape_of_alpha(Shape input) const {
    expect_rank_at_least(input, 2);
    for (const int axis : options_.shared_axes) {
      if (axis < 1 || axis >= input.rank())
        reject("shared_axes must be from 1 to {}, found {}", input.rank() - 1, axis);
      input[axis] = 1;
    }
    return input.slice(1);
  }

  PReLUOptions options_;
  Weight alpha_;
};

class SoftmaxLayer : public LayerImpl {
 public:
  explicit SoftmaxLayer(Axes axes = {-1}) : axes_(std::move(axes)) {}

  void describe_options(Fields& fields) override { fields("axis", axes_); }

  void check() const override { expect_some_axis(axes_); }

  Tensors call(const Tensors& inputs, Call& call) const override {
    const Tensors scores = call.arguments().select(inputs, ""), masks = call.arguments().select(inputs, "mask");
    if (scores.size() != 1) reject("expected one input, found {}", scores.size());
    const Tensor x = masks.empty() ? scores[0] : scores[0].with_mask(masks[0] > 0.5);
    const Axes axes = feature_axes(x.shape(), axes_);
    const Tensor mask = aligned_mask(x);
    if (!mask.defined()) return {softmax(x, axes)};
    constexpr double kMaskedScore = -1e9;  // Finite, so that a row with nothing else gives no NaN.
    const Tensor p = softmax(where(mask, x, kMaskedScore), axes);
    return {where(mask, p, 0.0).with_mask(x.mask()).with_logits(p.logits(), p.link())};
  }

  std::vector<std::string> keywords() const override { return {"mask"}; }

 private:
  Axes axes_;
};

const Registration<ActivationLayer> activation_layer_registration{"Activation"};
const Registration<ReLULayer> relu_layer_registration{"ReLU"};
const Registration<LeakyReLULayer> leaky_relu_layer_registration{"LeakyReLU"};
const Registration<ELULayer> elu_layer_registration{"ELU"};
const Registration<PReLULayer> prelu_layer_registration{"PReLU"};
const Registration<SoftmaxLayer> softmax_layer_registration{"Softmax"};

}  // namespace

Activation::Activation(const ActivationFunction& activation, const LayerOptions& options)
    : Layer(std::make_shared<ActivationLayer>(activation), options) {}

ReLU::ReLU(const ReLUOptions& options) : Layer(std::make_shared<ReLULayer>(options), options) {}

LeakyReLU::LeakyReLU(double negative_slope, const LayerOptions& options)
    : Layer(std::make_shared<LeakyReLULayer>(negative_slope), options) {}

ELU::ELU(double alpha, const LayerOptions& options) : Layer(std::make_shared<ELULayer>(alpha), options) {}

PReLU::PReLU(const PReLUOptions& options) : Layer(std::make_shared<PReLULayer>(options), options) {}

Softmax::Softmax(const SoftmaxOptions& options) : Layer(std::make_shared<SoftmaxLayer>(options.axis), options) {}

}  // namespace kerata
