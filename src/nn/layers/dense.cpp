#include "kerata/layers/dense.h"

#include "nn/layers/checks.h"
#include "nn/layers/shared_fields.h"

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
    describe_plain_weights(fields);
  }

  void check() const override { expect_size("units", units_); }

  void build(const Shape& input) override {
    kernel_ = add_weight("kernel", {known_last_axis(input), units_},
                         {options_.kernel_initializer, options_.kernel_regularizer, options_.kernel_constraint});
    if (options_.use_bias) {
      bias_ = add_weight("bias", {units_},
                         {options_.bias_initializer, options_.bias_regularizer, options_.bias_constraint});
    }
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_last_axis(x.shape(), kernel_.shape()[0]);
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
