#pragma once

#include <limits>
#include <optional>
#include <string_view>

#include "kerata/ops/axis_list.h"
#include "kerata/tensor.h"

// What the operations that work along axes share.
namespace kerata::tensor {

// Indices are int32.
inline constexpr std::int64_t kMostIndexed = std::numeric_limits<std::int32_t>::max();

// A tensor and one of its axes, counted from the start.
struct Along {
  Tensor x;
  int axis;
};

// With no axis, the flattened `x` and its only one.
Along along(const Tensor& x, std::optional<int> axis);

Axes joined(Axes first, const Axes& second);
// The sizes of these axes, in their order.
Shape sizes_of(const Shape& shape, const Axes& axes);
// `shape`, with size 1 on these axes.
Shape with_ones(Shape shape, const Axes& axes);
// `shape`, with `middle` in the place of the axes from `first` up to `last`.
Shape spliced(const Shape& shape, int first, int last, const Shape& middle);

// The values of `x`, on which the size of the result of `operation` depends.
Array values_for(std::string_view operation, const Tensor& x);

}  // namespace kerata::tensor
