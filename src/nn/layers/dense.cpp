#include "kerata/layers/dense.h"

#include "core/format.h"

namespace kerata {
namespace {

class DenseLayer : public UnaryLayer {
 public:
  DenseLayer() = default;
  DenseLayer(std::int64_t units, DenseOptions options) : units_(units), options_(std::move(options)) {}

  void describe_options(Fields& fields) override {
    fields("units", units_);
    fields("activation", options_.activation);
    fields("use_bias", options_.use_bias);
    fields("kernel_initializer", options_.kernel_initializer);
    fields("bias_initializer", options_.bias_initializer);
    fields("kernel_regularizer", options_.kernel_regularizer);
    fields("bias_regularizer", options_.bias_regularizer);
    fields("kernel_constraint", options_.kernel_constraint);
    fields("bias_constraint", options_.bias_constraint);
    fields.fixed("lora_rank", {});
    fields.fixed("lora_alpha", {});
  }

  void check() const override {
    if (units_ < 1) reject("units must be at least 1, found {}", units_);
  }

  void build(const Shape& input) override {
    if (input.rank() < 2 || input[-1] == kAnySize) reject("expected an input with a known last axis, found {}", input);
    kernel_ = add_weight("kernel", {input[-1], units_},
                         {options_.kernel_initializer, options_.kernel_regularizer, options_.kernel_constraint});
    if (options_.use_bias) {
      bias_ = add_weight("bias", {units_},
                         {options_.bias_initializer, options_.bias_regularizer, options_.bias_constraint});
    }
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    if (x.shape()[-1] != kernel_.shape()[0]) {
      reject("expected a last axis of size {}, found {}", kernel_.shape()[0], x.shape()[-1]);
    }
    const Tensor product = matmul(x, kernel_);
    return options_.activation(bias_.defined() ? product + bias_ : product);
  }

  bool keeps_mask() const override { return true; }

 private:
  std::int64_t units_ = 0;
  DenseOptions options_;
  Weight kernel_, bias_;
};

const Registration<DenseLayer> dense_registration{"Dense"};

}  // namespace

Dense::Dense(std::int64_t units, const DenseOptions& options)
    : Layer(std::make_shared<DenseLayer>(units, options), options) {}

}  // namespace kerata
