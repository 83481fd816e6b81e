#pragma once

#include "nn/layers/window.h"

namespace kerata {

// What all convolutions share: `activation(convolve(x) + bias)`.
class ConvolutionLayer : public UnaryLayer {
 public:
  void describe_options(Fields& fields) override;
  void check() const override;
  void build(const Shape& input) final;
  Tensor call(const Tensor& x, Call& call) const final;

 protected:
  template <class Options>
  ConvolutionLayer(int rank, const SpatialSizes& kernel_size, const Options& options)
      : window_{rank,
                kernel_size,
                options.strides,
                options.padding,
                options.dilation_rate,
                ChannelLayout(options.data_format)},
        activation_(options.activation),
        use_bias_(options.use_bias),
        bias_options_{options.bias_initializer, options.bias_regularizer, options.bias_constraint} {}

  // Makes the kernels, and gives the number of output channels.
  virtual std::int64_t build_kernels(std::int64_t channels) = 0;
  // Runs once the bias is made too.
  virtual void finish_build() {}
  // `x` has its channels last and its causal padding, if any, and `options` say how the window slides.
  virtual Tensor convolve(const Tensor& x, const ConvOptions& options) const = 0;
  virtual void expect_fits(const Shape& input) const { window_.expect_fits(input); }
  virtual bool allows_causal_padding() const { return false; }

  const SlidingWindow& window() const { return window_; }
  // Strides together with dilation, which Keras allows only in depthwise and separable convolutions.
  void refuse_strided_dilation() const;
  // Keras 2 writes a plain convolution's options for the depthwise and separable convolutions too, which never use
  // them.
  static void ignore_plain_kernel(Fields& fields);

 private:
  SlidingWindow window_;
  ActivationFunction activation_;
  bool use_bias_;
  WeightOptions bias_options_;
  std::int64_t channels_ = 0;
  Weight bias_;
};

}  // namespace kerata
