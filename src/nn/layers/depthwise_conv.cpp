#include "kerata/layers/depthwise_conv.h"

#include "nn/layers/convolution.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

template <int Rank>
class DepthwiseConvLayer : public ConvolutionLayer {
 public:
  explicit DepthwiseConvLayer(SizeOfRank<Rank> kernel_size = 0,
                              const DepthwiseConvOptions<SizeOfRank<Rank>>& options = {})
      : ConvolutionLayer(Rank, kernel_size, options),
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

const Registration<DepthwiseConvLayer<1>> depthwise_conv1d_registration{"DepthwiseConv1D"};
const Registration<DepthwiseConvLayer<2>> depthwise_conv2d_registration{"DepthwiseConv2D"};

}  // namespace

DepthwiseConv1D::DepthwiseConv1D(std::int64_t kernel_size, const DepthwiseConv1DOptions& options)
    : Layer(std::make_shared<DepthwiseConvLayer<1>>(kernel_size, options), options) {}

DepthwiseConv2D::DepthwiseConv2D(Size2D kernel_size, const DepthwiseConv2DOptions& options)
    : Layer(std::make_shared<DepthwiseConvLayer<2>>(kernel_size, options), options) {}

}  // namespace kerata
