#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "kerata/fields.h"

namespace kerata {

// A layer's option `data_format`: whether a batch's channels follow its spatial axes, or come before them.
class ChannelLayout {
 public:
  ChannelLayout() = default;
  explicit ChannelLayout(std::string data_format) : name_(std::move(data_format)) {}

  // For a layer's `describe_options` and its `check`.
  void describe(Fields& fields);
  void check() const;

  bool channels_first() const { return name_ == "channels_first"; }
  DataFormat format() const { return channels_first() ? DataFormat::ChannelsFirst : DataFormat::ChannelsLast; }
  int channel_axis() const { return channels_first() ? 1 : -1; }
  // The place in a batch of its spatial axis number `index`, and of all `rank` of them.
  int spatial_axis(int index) const { return index + (channels_first() ? 2 : 1); }
  Axes spatial_axes(int rank) const;

  // Between a batch in this layout and (batch, spatial axes, channels). Where those are one, the graph gains no node.
  Tensor to_last(const Tensor& x) const;
  Tensor from_last(const Tensor& x) const;

  // Checks that `input` is a batch with `rank` spatial axes.
  void expect_spatial_rank(const Shape& input, int rank) const;
  // The number of channels, which must be known.
  std::int64_t known_channels(const Shape& input) const;
  // That a later input suits the weights made for the first.
  void expect_channels(const Shape& input, std::int64_t channels) const;

 private:
  std::string name_ = "channels_last";
};

}  // namespace kerata
