#include "nn/layers/convolution.h"

#include <algorithm>

#include "nn/layers/shared_fields.h"

namespace kerata {

void ConvolutionLayer::describe_options(Fields& fields) {
  window_.describe(fields, "kernel_size", window_.size);
  window_.describe(fields, "strides", window_.strides);
  fields("padding", window_.padding);
  window_.layout.describe(fields);
  window_.describe(fields, "dilation_rate", window_.dilation_rate);
  fields("activation", activation_);
  fields("use_bias", use_bias_);
  describe_weight(fields, "bias", bias_options_);
}

void ConvolutionLayer::check() const {
  window_.check_sizes("kernel_size");
  if (allows_causal_padding()) return expect_one_of("padding", window_.padding, {"valid", "same", "causal"});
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
  window_.layout.expect_spatial_rank(input, window_.rank);
  channels_ = window_.layout.known_channels(input);
  const std::int64_t filters = build_kernels(channels_);
  if (use_bias_) bias_ = add_weight("bias", {filters}, bias_options_);
  finish_build();
}

Tensor ConvolutionLayer::call(const Tensor& x, Call& call) const {
  if (call.cache() != nullptr && window_.padding == "causal")
    reject("a KeyValueCache keeps no steps for a causal convolution");
  const ChannelLayout& layout = window_.layout;
  layout.expect_spatial_rank(x.shape(), window_.rank);
  layout.expect_channels(x.shape(), channels_);
  expect_fits(x.shape());
  Tensor batch = layout.to_last(x);
  if (window_.padding == "causal") batch = pad(batch, {{0, 0}, {window_.span()[0] - 1, 0}, {0, 0}});
  const Tensor y = convolve(batch, {window_.strides, window_.padding_mode(), window_.dilation_rate});
  return activation_(layout.from_last(use_bias_ ? y + bias_ : y));  // As in Keras, a softmax is over the last axis.
}

}  // namespace kerata
