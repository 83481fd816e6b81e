#pragma once

#include "kerata/dtype.h"

namespace kerata {

// The finite numbers of a type. The last two are 1 unless it is a float.
struct DTypeLimits {
  double lowest, max;
  double epsilon;  // From 1 to the next number.
  double smallest_normal;
};

DTypeLimits limits_of(DType dtype);

// False if `dtype` is an integer type, and `number` is finite and its whole part out of that type's range.
bool fits(double number, DType dtype);
// Throws an InputError unless it does.
void expect_to_fit(double number, DType dtype);

}  // namespace kerata
