#pragma once

#include "kerata/tensor.h"

namespace kerata {

/// Python's `start:stop:step` along one axis, with a positive step.
Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1);
/// `size` elements along one axis from the scalar `start`, which is checked as an index of `take` is.
Tensor dynamic_slice(const Tensor& x, int axis, const Tensor& start, std::int64_t size);
/// `x`, with `update` written along one axis from the scalar `start`, which is checked as an index of `take` is.
Tensor slice_update(const Tensor& x, int axis, const Tensor& start, const Tensor& update);
/// The rows of `table` at `indices`, which have any shape. A negative one counts from the end. One that is out of
/// range ends the call that computed it in an `InputError`, and that call then assigns no variable.
Tensor take(const Tensor& table, const Tensor& indices);

}  // namespace kerata
