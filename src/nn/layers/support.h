#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/format.h"
#include "kerata/layer.h"
#include "nn/ranges.h"

// What the built-in layers share: checks that throw an InputError, parts of configs, and a few computations.
namespace kerata {

// At least 1, and not absurdly large.
void expect_size(std::string_view option, std::int64_t value);
void expect_size(std::string_view option, Size2D value);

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
// The axes of `shape` that are not among `axes`.
Axes other_axes(const Shape& shape, const Axes& axes);

// Lists NAME_initializer, NAME_regularizer and NAME_constraint.
void describe_weight(Fields& fields, const std::string& name, WeightOptions& options);
// Refuses "channels_first".
void describe_data_format(Fields& fields);
// Refuses low-rank adapters and quantized weights.
void describe_plain_weights(Fields& fields);

// Stands for a masked score before a softmax. It is finite, so that a row with nothing else gives no NaN.
inline constexpr double kMaskedScore = -1e9;

// The mask of `x`, with axes of size 1 added up to the rank of `x`. Undefined if it has none.
Tensor aligned_mask(const Tensor& x);
// For weights whose first values derive from those of the user's initializer. It is never saved.
Initializer derived_initializer(std::function<Array(const Shape& shape, std::uint32_t seed)> values);
// Zero where the uniform `noise` is below `rate`; elsewhere `x`, scaled so that its mean stays the same.
Tensor drop(const Tensor& x, const Tensor& noise, double rate);

}  // namespace kerata
