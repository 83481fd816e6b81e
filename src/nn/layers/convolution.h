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
  template <int Rank, class Options>
  ConvolutionLayer(std::integral_constant<int, Rank> /*rank*/, Size2D kernel_size, const Options& options)
      : window_{Rank, SlidingWindow::extent<Rank>(kernel_size), SlidingWindow::extent<Rank>(options.strides),
                options.padding, SlidingWindow::extent<Rank>(options.dilation_rate)},
        activation_(options.activation),
        use_bias_(options.use_bias),
        bias_options_{options.bias_initializer, options.bias_regularizer, options.bias_constraint} {}

  // Makes the kernels, and gives the number of output channels.
  virtual std::int64_t build_kernels(std::int64_t channels) = 0;
  // From images to images, whatever the rank.
  virtual Tensor convolve(const Tensor& images) const = 0;

  const SlidingWindow& window() const { return window_; }
  // Slides `kernel` as the window says. Its elements are read as (height, width, `depth`, filters).
  Tensor slide(const Tensor& images, const Tensor& kernel, std::int64_t depth) const;
  // Strides together with dilation, which Keras allows only in depthwise and separable convolutions.
  void refuse_strided_dilation() const;
  // Keras 2 writes Conv2D's options for the depthwise and separable convolutions too, which never use them.
  static void ignore_plain_kernel(Fields& fields);

 private:
  SlidingWindow window_;
  ActivationFunction activation_;
  bool use_bias_;
  WeightOptions bias_options_;
  std::int64_t channels_ = 0;
  Weight bias_;
};

template <int Rank>
inline constexpr std::integral_constant<int, Rank> kConvolutionRank{};

}  // namespace kerata
