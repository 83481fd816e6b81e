#pragma once

#include <string>
#include <tuple>

#include "kerata/layers/size3d.h"
#include "nn/layers/checks.h"
#include "nn/layers/data_format.h"

namespace kerata {

// The type in which a layer over `Rank` axes is given a size.
template <int Rank>
using SizeOfRank = std::tuple_element_t<Rank - 1, std::tuple<std::int64_t, Size2D, Size3D>>;

// Lists a size with a number for each of `rank` axes. Null leaves it as it is, and stands for one with no numbers.
void describe_sizes(Fields& fields, std::string_view key, SpatialSizes& value, int rank);

// How a convolution or a pool slides over `rank` axes.
struct SlidingWindow {
  void describe(Fields& fields, std::string_view key, SpatialSizes& value) const {
    describe_sizes(fields, key, value, rank);
  }
  // Checks the layout too. `size_key` is the name of the option `size`.
  void check_sizes(std::string_view size_key) const;

  Padding padding_mode() const { return padding == "same" ? Padding::Same : Padding::Valid; }
  Shape shape() const { return Shape(size.resolve(rank, "the window's size")); }
  // What the dilated window covers.
  Shape span() const;
  // That the window has at least one place in the input.
  void expect_fits(const Shape& input) const;

  int rank = 2;
  SpatialSizes size = 1;
  SpatialSizes strides = 1;
  std::string padding = "valid";
  SpatialSizes dilation_rate = 1;
  ChannelLayout layout{};
};

}  // namespace kerata
