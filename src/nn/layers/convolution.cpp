#include "nn/layers/convolution.h"

#include "nn/layers/shared_fields.h"

namespace kerata {

void ConvolutionLayer::describe_options(Fields& fields) {
  window_.describe(fields, "kernel_size", window_.size);
  window_.describe(fields, "strides", window_.strides);
  fields("padding", window_.padding);
  describe_data_format(fields);
  window_.describe(fields, "dilation_rate", window_.dilation_rate);
  fields("activation", activation_);
  fields("use_bias", use_bias_);
  describe_weight(fields, "bias", bias_options_);
}

void ConvolutionLayer::check() const {
  expect_size("kernel_size", window_.size);
  expect_size("strides", window_.strides);
  expect_size("dilation_rate", window_.dilation_rate);
  if (window_.rank == 1) return expect_one_of("padding", window_.padding, {"valid", "same", "causal"});
  expect_one_of("padding", window_.padding, {"valid", "same"});
}

void ConvolutionLayer::refuse_strided_dilation() const {
  if (window_.strides != Size2D(1) && window_.dilation_rate != Size2D(1)) {
    reject("strides and dilation_rate cannot both be more than 1");
  }
}

void ConvolutionLayer::ignore_plain_kernel(Fields& fields) {
  for (const char* key : {"groups", "kernel_initializer", "kernel_regularizer", "kernel_constraint"})
    fields.ignored(key);
}

void ConvolutionLayer::build(const Shape& input) {
  expect_rank(input, window_.rank + 2);
  channels_ = known_last_axis(input);
  const std::int64_t filters = build_kernels(channels_);
  if (use_bias_) bias_ = add_weight("bias", {filters}, bias_options_);
}

Tensor ConvolutionLayer::call(const Tensor& x, Call& /*call*/) const {
  expect_rank(x.shape(), window_.rank + 2);
  expect_last_axis(x.shape(), channels_);
  const Tensor y = convolve(window_.to_image(x));
  return activation_(window_.from_image(use_bias_ ? y + bias_ : y));
}

Tensor ConvolutionLayer::slide(const Tensor& images, const Tensor& kernel, std::int64_t depth) const {
  const Shape& shape = images.shape();
  window_.expect_fits(window_.rank == 1 ? Shape{shape[0], shape[2], shape[3]} : shape);
  const bool causal = window_.padding == "causal";
  return conv2d(causal ? pad(images, {{0, 0}, {0, 0}, {window_.span().width - 1, 0}, {0, 0}}) : images,
                reshape(kernel, {window_.size.height, window_.size.width, depth, -1}),
                {window_.strides, window_.padding_mode(), window_.dilation_rate});
}

}  // namespace kerata
