#include "nn/layers/applications.h"

#include "kerata/initializers.h"
#include "nn/layers/checks.h"
#include "nn/layers/computations.h"

namespace kerata {
namespace {

// A learned factor for each channel.
class LayerScaleLayer : public UnaryLayer {
 public:
  void describe_options(Fields& fields) override {
    fields("init_values", first_value_);
    fields("projection_dim", channels_);
  }

  void check() const override { expect_size("projection_dim", channels_); }

  void build(const Shape& /*input*/) override {
    gamma_ = add_weight("gamma", {channels_}, {.initializer = initializers::Constant(first_value_)});
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override { return x * gamma_; }

 private:
  double first_value_ = 0;
  std::int64_t channels_ = 0;
  Weight gamma_;
};

// Dropout of whole samples.
class StochasticDepthLayer : public UnaryLayer {
 public:
  void describe_options(Fields& fields) override { fields("drop_path_rate", rate_); }
  void check() const override { expect_below_one("drop_path_rate", rate_); }

  Tensor call(const Tensor& x, Call& call) const override {
    if (!call.training() || rate_ == 0) return x;
    return drop(x, call.uniform(Shape(std::vector<std::int64_t>(x.rank(), 1)).with(0, x.shape()[0])), rate_);
  }

 private:
  double rate_ = 0;
};

// The first input plus a multiple of the second.
class ScaledSumLayer : public LayerImpl {
 public:
  void describe_options(Fields& fields) override { fields("scale", scale_); }

  Tensors call(const Tensors& inputs, Call& /*call*/) const override {
    if (inputs.size() != 2) reject("expected 2 inputs, found {}", inputs.size());
    return {inputs[0] + inputs[1] * scale_};
  }

 private:
  double scale_ = 1;
};

const Registration<LayerScaleLayer> layer_scale_registration{"LayerScale"};
const Registration<StochasticDepthLayer> stochastic_depth_registration{"StochasticDepth"};
const Registration<ScaledSumLayer> scaled_sum_registration{"CustomScaleLayer"};

}  // namespace

std::optional<std::string> application_module(std::string_view class_name) {
  if (class_name == "LayerScale" || class_name == "StochasticDepth") return "keras.src.applications.convnext";
  if (class_name == "CustomScaleLayer") return "keras.src.applications.inception_resnet_v2";
  return std::nullopt;
}

}  // namespace kerata
