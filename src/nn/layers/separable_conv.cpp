#include "kerata/layers/separable_conv.h"

#include "nn/layers/convolution.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

template <int Rank>
class SeparableConvLayer : public ConvolutionLayer {
 public:
  explicit SeparableConvLayer(std::int64_t filters = 0, SizeOfRank<Rank> kernel_size = 0,
                              const SeparableConvOptions<SizeOfRank<Rank>>& options = {})
      : ConvolutionLayer(Rank, kernel_size, options),
        filters_(filters),
        depth_multiplier_(options.depth_multiplier),
        depthwise_options_{options.depthwise_initializer, options.depthwise_regularizer, options.depthwise_constraint},
        pointwise_options_{options.pointwise_initializer, options.pointwise_regularizer, options.pointwise_constraint} {
  }

  void describe_options(Fields& fields) override {
    fields("filters", filters_);
    ConvolutionLayer::describe_options(fields);
    fields("depth_multiplier", depth_multiplier_);
    describe_weight(fields, "depthwise", depthwise_options_);
    describe_weight(fields, "pointwise", pointwise_options_);
    ignore_plain_kernel(fields);
  }

  void check() const override {
    expect_size("filters", filters_);
    expect_size("depth_multiplier", depth_multiplier_);
    ConvolutionLayer::check();
  }

 private:
  std::int64_t build_kernels(std::int64_t channels) override {
    depthwise_ =
        add_weight("depthwise_kernel", window().shape() + Shape{channels, depth_multiplier_}, depthwise_options_);
    const Shape point(std::vector<std::int64_t>(Rank, 1));
    pointwise_ =
        add_weight("pointwise_kernel", point + Shape{channels * depth_multiplier_, filters_}, pointwise_options_);
    return filters_;
  }

  Tensor convolve(const Tensor& x, const ConvOptions& options) const override {
    return separable_conv(x, depthwise_, pointwise_, options);
  }

  std::int64_t filters_, depth_multiplier_;
  WeightOptions depthwise_options_, pointwise_options_;
  Weight depthwise_, pointwise_;
};

const Registration<SeparableConvLayer<1>> separable_conv1d_registration{"SeparableConv1D", "SeparableConvolution1D"};
const Registration<SeparableConvLayer<2>> separable_conv2d_registration{"SeparableConv2D", "SeparableConvolution2D"};

}  // namespace

SeparableConv1D::SeparableConv1D(std::int64_t filters, std::int64_t kernel_size, const SeparableConv1DOptions& options)
    : Layer(std::make_shared<SeparableConvLayer<1>>(filters, kernel_size, options), options) {}

SeparableConv2D::SeparableConv2D(std::int64_t filters, Size2D kernel_size, const SeparableConv2DOptions& options)
    : Layer(std::make_shared<SeparableConvLayer<2>>(filters, kernel_size, options), options) {}

}  // namespace kerata
