#include "kerata/layers/depthwise_conv.h"

#include "nn/layers/convolution.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

class DepthwiseConv2DLayer : public ConvolutionLayer {
 public:
  explicit DepthwiseConv2DLayer(Size2D kernel_size = 0, const DepthwiseConv2DOptions& options = {})
      : ConvolutionLayer(2, kernel_size, options),
        depth_multiplier_(options.depth_multiplier),
        kernel_options_{options.depthwise_initializer, options.depthwise_regularizer, options.depthwise_constraint} {}

  void describe_options(Fields& fields) override {
    ConvolutionLayer::describe_options(fields);
    fields("depth_multiplier", depth_multiplier_);
    describe_weight(fields, "depthwise", kernel_options_);
    ignore_plain_kernel(fields);
  }

  void check() const override {
    expect_size("depth_multiplier", depth_multiplier_);
    ConvolutionLayer::check();
  }

 private:
  std::int64_t build_kernels(std::int64_t channels) override {
    kernel_ = add_weight("kernel", window().shape() + Shape{channels, depth_multiplier_}, kernel_options_);
    return channels * depth_multiplier_;
  }

  Tensor convolve(const Tensor& x, const ConvOptions& options) const override {
    return depthwise_conv(x, kernel_, options);
  }

  std::int64_t depth_multiplier_;
  WeightOptions kernel_options_;
  Weight kernel_;
};

const Registration<DepthwiseConv2DLayer> depthwise_conv2d_registration{"DepthwiseConv2D"};

}  // namespace

DepthwiseConv2D::DepthwiseConv2D(Size2D kernel_size, const DepthwiseConv2DOptions& options)
    : Layer(std::make_shared<DepthwiseConv2DLayer>(kernel_size, options), options) {}

}  // namespace kerata
