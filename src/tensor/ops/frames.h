#pragma once

#include <cstdint>
#include <string_view>

#include "kerata/tensor.h"

// Windows that slide along one axis, which is not negative here.
namespace kerata::tensor {

// Throws unless `value` is from `least` to 2^31 - 1, so that a product of two such does not overflow.
void expect_length(std::string_view name, std::int64_t value, std::int64_t least = 1);

// `x` with zeros before and after one axis.
Tensor zeros_around(const Tensor& x, int axis, std::int64_t before, std::int64_t after);

// Replaces `axis` by two: the windows that fit, and their elements.
Tensor split_into_frames(const Tensor& x, int axis, std::int64_t size, std::int64_t stride, std::int64_t dilation = 1);
// Joins `axis` and the next again, and adds what overlaps.
Tensor overlap_frames(const Tensor& frames, int axis, std::int64_t stride);

}  // namespace kerata::tensor
