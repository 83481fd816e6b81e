#include "nn/layers/data_format.h"

#include <numeric>

#include "nn/layers/checks.h"
#include "tensor/ops/spatial.h"

namespace kerata {

void ChannelLayout::describe(Fields& fields) {
  // Always written, since Keras would otherwise take it from the reader's keras.json.
  std::optional<std::string> name = name_;
  fields("data_format", name);
  if (name) name_ = *name;
}

void ChannelLayout::check() const { expect_one_of("data_format", name_, {"channels_last", "channels_first"}); }

Axes ChannelLayout::spatial_axes(int rank) const {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), spatial_axis(0));
  return axes;
}

Tensor ChannelLayout::to_last(const Tensor& x) const { return tensor::to_channels_last(x, format()); }

Tensor ChannelLayout::from_last(const Tensor& x) const { return tensor::from_channels_last(x, format()); }

void ChannelLayout::expect_spatial_rank(const Shape& input, int rank) const {
  if (!channels_first()) return expect_rank(input, rank + 2);
  if (input.rank() != rank + 2) {
    reject("expected an input with {} axes, the batch's and then the channels' first, found {}", rank + 2, input);
  }
}

std::int64_t ChannelLayout::known_channels(const Shape& input) const {
  if (!channels_first()) return known_last_axis(input);
  if (input[1] == kAnySize) reject("expected a known number of channels on axis 1, found {}", input);
  return input[1];
}

void ChannelLayout::expect_channels(const Shape& input, std::int64_t channels) const {
  if (!channels_first()) return expect_last_axis(input, channels);
  if (input[1] != channels) reject("expected {} channels on axis 1, found {}", channels, input[1]);
}

}  // namespace kerata
