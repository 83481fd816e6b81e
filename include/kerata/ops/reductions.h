#pragma once

#include "kerata/ops/axis_list.h"
#include "kerata/tensor.h"

namespace kerata {

/// Each of these six drops the axes that it reduces or, with `keepdims`, leaves them with size 1.
Tensor sum(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
Tensor mean(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
Tensor max(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
Tensor min(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
Tensor any(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
Tensor all(const Tensor& x, const AxisList& axes = {}, bool keepdims = false);
/// The int32 index of the first largest element.
Tensor argmax(const Tensor& x, int axis = -1);

}  // namespace kerata
