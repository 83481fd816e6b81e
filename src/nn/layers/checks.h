#pragma once

#include <cstdint>
#include <string_view>

#include "core/format.h"
#include "kerata/layer.h"
#include "nn/ranges.h"

// The built-in layers' checks of their options and their inputs' shapes. Each throws an InputError.
namespace kerata {

// At least 1, and not absurdly large.
void expect_size(std::string_view option, std::int64_t value);
void expect_size(std::string_view option, Size2D value);
void expect_some_axis(const Axes& axis);

void expect_rank(const Shape& input, int rank);
void expect_rank_at_least(const Shape& input, int rank);
// The size of the last axis, which must be known.
std::int64_t known_last_axis(const Shape& input);
// That a later input suits the weights made for the first.
void expect_last_axis(const Shape& input, std::int64_t size);
// `axes` in ascending order. None may be the batch's, and their sizes must be known.
Axes feature_axes(const Shape& input, const Axes& axes);
// The sizes of `axes` alone.
Shape sizes_along(const Shape& shape, const Axes& axes);
// `input` with size 1 on all but `axes`: the shape in which a `weight` over those axes is broadcast.
Shape broadcast_shape(const Shape& input, const Axes& axes, const Shape& weight);

}  // namespace kerata
