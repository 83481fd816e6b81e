#pragma once

#include <string_view>

#include "kerata/array.h"

// What the values of some inputs show of their scale.
namespace kerata::cli {

// Whether all are within 0..255.
bool fit_in_bytes(const Array& x);
// Whether these are 8-bit images that are stored as wider integers.
bool are_wide_pixels(const Array& x);
// Whether these are floats within -1..1, and not just whole numbers.
bool are_fractions(const Array& x);

// Throws if a model cannot take both `training` and the held-out part `x`, as when only one was divided by 255. It
// divides integers by `divisor`.
void expect_one_scale(const Array& training, const Array& x, double divisor);

}  // namespace kerata::cli
