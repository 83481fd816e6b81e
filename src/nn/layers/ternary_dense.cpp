#include "kerata/layers/ternary_dense.h"
#include "nn/layers/checks.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

class TernaryDenseLayer : public UnaryLayer {
 public:
  explicit TernaryDenseLayer(std::int64_t units = 0, TernaryDenseOptions options = {})
      : units_(units), options_(std::move(options)) {}

  void describe_options(Fields& fields) override {
    fields("units", units_);
    fields("threshold", options_.threshold);
    fields("activation", options_.activation);
    fields("use_bias", options_.use_bias);
    fields("kernel_initializer", options_.kernel_initializer);
    fields("bias_initializer", options_.bias_initializer);
    fields("kernel_regularizer", options_.kernel_regularizer);
    fields("bias_regularizer", options_.bias_regularizer);
    fields("kernel_constraint", options_.kernel_constraint);
    fields("bias_constraint", options_.bias_constraint);
    fields.fixed("quantization_config", {});
  }

  void check() const override {
    expect_size("units", units_);
    expect_at_least("threshold", options_.threshold.value_or(0), 0);
  }

  void build(const Shape& input) override {
    kernel_ = add_weight("kernel", {known_last_axis(input), units_},
                         {options_.kernel_initializer, options_.kernel_regularizer, options_.kernel_constraint});
    if (options_.use_bias)
      bias_ = add_weight("bias", {units_},
                         {options_.bias_initializer, options_.bias_regularizer, options_.bias_constraint});
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_last_axis(x.shape(), kernel_.shape()[0]);
    const Tensor size = mean(abs(kernel_));
    const Tensor rounded =
        where(abs(kernel_) > (options_.threshold ? Tensor(*options_.threshold) : size / 2), sign(kernel_), 0);
    Tensor y = matmul(x, kernel_ + stop_gradient(rounded - kernel_));
    if (!options_.threshold) y = y * size;
    return options_.activation(bias_.defined() ? y + bias_ : y);
  }

  bool keeps_mask() const override { return true; }

 private:
  std::int64_t units_;
  TernaryDenseOptions options_;
  Weight kernel_, bias_;
};

const Registration<TernaryDenseLayer> ternary_dense_registration{"TernaryDense"};

}  // namespace

TernaryDense::TernaryDense(std::int64_t units, const TernaryDenseOptions& options)
    : Layer(std::make_shared<TernaryDenseLayer>(units, options), options) {}

}  // namespace kerata
