#pragma once

#include <cstdint>
#include <string>
#include "kerata/array.h"

namespace kerata::check {

// Seeded arrays, and what it means for two results to agree.

// Uniform float32 values.
Array random_array(const Shape& shape, std::uint64_t seed, float low = -1, float high = 1);
// Int32 values from 0 up to `classes`.
Array random_labels(const Shape& shape, std::uint64_t seed, int classes);

// norm(actual - expected) / norm(expected), over all the arrays. Infinite if the shapes differ.
double relative_error(const Arrays& actual, const Arrays& expected);
// after - before, array by array.
Arrays change(const Arrays& before, const Arrays& after);

// Outputs and losses agree within the first; the changes that two runs made to the weights, within the second.
inline constexpr double kOutputTolerance = 1e-4;
inline constexpr double kChangeTolerance = 1e-3;

// Empty if types, integers, NaNs and infinities are equal, and the other floats close: for their own size if
// `relative`, and otherwise also for the size of the array's typical element. Else a line for each result that is not.
std::string mismatches(const Arrays& actual, const Arrays& expected, bool relative = false);

}  // namespace kerata::check
