#pragma once

#include <string>

#include "nn/layers/checks.h"

namespace kerata {

// How a convolution or a pool slides over `rank` axes.
struct SlidingWindow {
  // Lists a size with a number for each axis. Null leaves it as it is.
  void describe(Fields& fields, std::string_view key, SpatialSizes& value) const;
  // `size_key` is the name of the option `size`.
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
};

}  // namespace kerata
