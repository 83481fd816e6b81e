#include "kerata/layers/dense.h"

#include "nn/layers/checks.h"
#include "nn/layers/shared_fields.h"
#include "nn/lora.h"

namespace kerata {
namespace {

class DenseLayer : public UnaryLayer {
 public:
  DenseLayer() = default;
  DenseLayer(std::int64_t units, DenseOptions options)
      : units_(units), options_(std::move(options)), kernel_(options_.lora_rank, options_.lora_alpha) {}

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
    kernel_.describe(fields);
  }

  void check() const override {
    expect_size("units", units_);
    kernel_.check();
  }

  void build(const Shape& input) override {
    const Weight kernel =
        add_weight("kernel", {known_last_axis(input), units_},
                   {options_.kernel_initializer, options_.kernel_regularizer, options_.kernel_constraint});
    if (options_.use_bias) {
      bias_ = add_weight("bias", {units_},
                         {options_.bias_initializer, options_.bias_regularizer, options_.bias_constraint});
    }
    kernel_.build(*this, kernel);
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_last_axis(x.shape(), kernel_.kernel().shape()[0]);
    const Tensor product = matmul(x, kernel_.value());
    return options_.activation(bias_.defined() ? product + bias_ : product);
  }

  Lora* lora() override { return &kernel_; }
  bool keeps_mask() const override { return true; }

 private:
  std::int64_t units_ = 0;
  DenseOptions options_;
  Lora kernel_;
  Weight bias_;
};

const Registration<DenseLayer> dense_registration{"Dense"};

}  // namespace

Dense::Dense(std::int64_t units, const DenseOptions& options)
    : Layer(std::make_shared<DenseLayer>(units, options), options) {}

}  // namespace kerata
