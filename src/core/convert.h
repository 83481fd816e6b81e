#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

namespace kerata {

// A cast with no undefined cases: a float becomes the nearest integer towards zero that `To` holds, and NaN becomes 0.
template <class To, class From>
To convert_element(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

}  // namespace kerata
