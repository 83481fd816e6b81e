#include "nn/layers/checks.h"

#include <algorithm>

namespace kerata {

void expect_size(std::string_view option, std::int64_t value) {
  // Sizes are multiplied with each other, and the products must not overflow.
  constexpr std::int64_t kLargest = 1 << 30;
  if (value < 1) reject("{} must be at least 1, found {}", option, value);
  if (value > kLargest) reject("{} must be at most {}, found {}", option, kLargest, value);
}

void expect_size(std::string_view option, Size2D value) {
  expect_size(option, value.height);
  expect_size(option, value.width);
}

void expect_some_axis(const Axes& axis) {
  if (axis.empty()) reject("axis must name at least one axis, found none");
}

void expect_rank(const Shape& input, int rank) {
  if (input.rank() == rank) return;
  const bool may_lack_channels = input.rank() >= 2 && input.rank() + 1 == rank;
  reject("expected an input with {} axes, the batch's included, found {}{}", rank, input,
         may_lack_channels ? "; a single channel or feature needs a last axis of size 1, which Reshape can add" : "");
}

void expect_rank_at_least(const Shape& input, int rank) {
  if (input.rank() < rank) {
    reject("expected an input with at least {} axes, the batch's included, found {}", rank, input);
  }
}

std::int64_t known_last_axis(const Shape& input) {
  if (input.rank() < 2 || input[-1] == kAnySize) reject("expected an input with a known last axis, found {}", input);
  return input[-1];
}

void expect_last_axis(const Shape& input, std::int64_t size) {
  if (input[-1] != size) reject("expected a last axis of size {}, found {}", size, input[-1]);
}

Axes feature_axes(const Shape& input, const Axes& axes) {
  Axes resolved;
  for (const int axis : axes) {
    resolved.push_back(input.resolve(axis));
    if (resolved.back() == 0) reject("axis {} of {} is the batch's; expected another", axis, input);
    if (input[axis] == kAnySize) reject("expected a known size on axis {}, found {}", axis, input);
  }
  std::ranges::sort(resolved);
  if (std::ranges::adjacent_find(resolved) != resolved.end()) reject("axis names an axis of {} twice", input);
  return resolved;
}

Shape sizes_along(const Shape& shape, const Axes& axes) {
  std::vector<std::int64_t> sizes;
  for (const int axis : axes) sizes.push_back(shape[axis]);
  return Shape(std::move(sizes));
}

Shape broadcast_shape(const Shape& input, const Axes& axes, const Shape& weight) {
  if (const Shape found = sizes_along(input, axes); found != weight) {
    reject("expected the sizes {} along axis, found {} in {}", weight, found, input);
  }
  Shape shape(std::vector<std::int64_t>(input.rank(), 1));
  for (const int axis : axes) shape[axis] = input[axis];
  return shape;
}

}  // namespace kerata
