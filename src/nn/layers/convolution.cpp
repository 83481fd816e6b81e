#include "nn/layers/convolution.h"

#include <algorithm>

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
  window_.check_sizes("kernel_size");
  if (window_.rank == 1) return expect_one_of("padding", window_.padding, {"valid", "same", "causal"});
  expect_one_of("padding", window_.padding, {"valid", "same"});
}

void ConvolutionLayer::refuse_strided_dilation() const {
  if (std::ranges::max(window_.strides.given) > 1 && std::ranges::max(window_.dilation_rate.given) > 1) {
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
  expect_fits(x.shape());
  const Tensor padded = window_.padding == "causal" ? pad(x, {{0, 0}, {window_.span()[0] - 1, 0}, {0, 0}}) : x;
  const Tensor y = convolve(padded, {window_.strides, window_.padding_mode(), window_.dilation_rate});
  return activation_(use_bias_ ? y + bias_ : y);
}

}  // namespace kerata
