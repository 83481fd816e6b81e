#pragma once

#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "core/format.h"

namespace kerata {

// A cast with no undefined cases: a float becomes the nearest integer towards zero that `To` holds, and NaN becomes 0.
template <class To, class From>
To convert_element(From value) {
  if constexpr (std::is_class_v<From>) {
    return convert_element<To>(static_cast<float>(value));
  } else {
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
      using Limits = std::numeric_limits<To>;
      if (std::isnan(value)) return 0;
      if (value <= static_cast<From>(Limits::min())) return Limits::min();
      if (value >= static_cast<From>(Limits::max())) return Limits::max();
    }
    return static_cast<To>(value);
  }
}

// The element at `index` of data of any width, in a type of its kind. Throws an InputError if it does not fit.
template <Element To, class From>
To narrow_element(From value, std::int64_t index) {
  if constexpr (std::is_floating_point_v<From>) {
    if (std::abs(value) > std::numeric_limits<To>::max() && std::isfinite(value)) {
      reject("element {} is {}, which is too large for {}", index, value, dtype_of<To>);
    }
  } else if constexpr (is_integer(dtype_of<To>)) {
    if (!std::in_range<To>(value)) {
      reject("element {} is {}, which does not fit {}; if it is a quantity, save the array as float32", index, value,
             dtype_of<To>);
    }
  }
  return static_cast<To>(value);
}

}  // namespace kerata
