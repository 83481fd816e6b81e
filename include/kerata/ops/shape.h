#pragma once

#include <utility>
#include <vector>

#include "kerata/ops/axis_list.h"
#include "kerata/tensor.h"

namespace kerata {

/// One size may be -1, to be worked out.
Tensor reshape(const Tensor& x, const Shape& shape);
/// With no order, reverses the axes.
Tensor transpose(const Tensor& x, const Axes& order = {});
/// Adds an axis of size 1, which is `axis` of the result.
Tensor expand_dims(const Tensor& x, int axis);
/// Drops `axis`, which must have size 1.
Tensor squeeze(const Tensor& x, int axis);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// Reverses the elements along these axes.
Tensor flip(const Tensor& x, const AxisList& axes);
/// Adds zeros before and after each axis.
Tensor pad(const Tensor& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& widths);
Tensor concatenate(const Tensors& parts, int axis);
/// Joins tensors of one shape along a new axis.
Tensor stack(const Tensors& parts, int axis = 0);
/// `count` equal parts.
Tensors split(const Tensor& x, int count, int axis = 0);

}  // namespace kerata
