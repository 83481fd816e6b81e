#pragma once

#include <cstdint>
#include <functional>

#include "kerata/layer.h"

// What several layers compute alike.
namespace kerata {

// Stands for a masked score before a softmax. It is finite, so that a row with nothing else gives no NaN.
inline constexpr double kMaskedScore = -1e9;

// The mask of `x`, with axes of size 1 added up to the rank of `x`. Undefined if it has none.
Tensor aligned_mask(const Tensor& x);
// The softmax and its logarithm over all of `axes` together, which ascend.
Tensor joint_softmax(const Tensor& x, const Axes& axes);
Tensor joint_log_softmax(const Tensor& x, const Axes& axes);
// For weights whose first values derive from those of the user's initializer. It is never saved.
Initializer derived_initializer(std::function<Array(const Shape& shape, std::uint32_t seed)> values);
// Zero where the uniform `noise` is below `rate`; elsewhere `x`, scaled so that its mean stays the same.
Tensor drop(const Tensor& x, const Tensor& noise, double rate);

}  // namespace kerata
