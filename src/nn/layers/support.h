#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "core/format.h"
#include "kerata/layer.h"

// What the built-in layers share: checks that throw an InputError, parts of configs, and dropout.
namespace kerata {

void expect_positive(std::string_view option, std::int64_t value);
void expect_positive(std::string_view option, Size2D value);
// From 0 to 1.
void expect_fraction(std::string_view option, double value);
void expect_one_of(std::string_view option, const std::string& value, std::initializer_list<std::string_view> choices);

void expect_rank(const Shape& input, int rank);
void expect_rank_at_least(const Shape& input, int rank);
// The size of the last axis, which must be known.
std::int64_t known_last_axis(const Shape& input);
// That a later input suits the weights made for the first.
void expect_last_axis(const Shape& input, std::int64_t size);

// Lists NAME_initializer, NAME_regularizer and NAME_constraint.
void describe_weight(Fields& fields, const std::string& name, WeightOptions& options);
// Refuses "channels_first".
void describe_data_format(Fields& fields);
// Refuses low-rank adapters and quantized weights.
void describe_plain_weights(Fields& fields);

// Zero where the uniform `noise` is below `rate`; elsewhere `x`, scaled so that its mean stays the same.
Tensor drop(const Tensor& x, const Tensor& noise, double rate);

}  // namespace kerata
