#pragma once

#include <cstdint>
#include <functional>

#include "kerata/layer.h"

// What several layers compute alike.
namespace kerata {

// The mask of `x`, with axes of size 1 added up to the rank of `x`. Undefined if it has none.
Tensor aligned_mask(const Tensor& x);
// For weights whose first values derive from those of the user's initializer. It is never saved.
Initializer derived_initializer(std::function<Array(const Shape& shape, std::uint32_t seed)> values);
// Zero where the uniform `noise` is below `rate`; elsewhere `x`, scaled so that its mean stays the same.
Tensor drop(const Tensor& x, const Tensor& noise, double rate);

}  // namespace kerata
