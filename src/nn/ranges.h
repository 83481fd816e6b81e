#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "core/format.h"

// Checks of one option's value. Each throws an InputError that names the option, and none lets NaN through.
namespace kerata {

inline void expect_at_least(std::string_view option, double value, double least) {
  if (!std::isfinite(value) || value < least) reject("{} must be at least {}, found {}", option, least, value);
}

inline void expect_positive(std::string_view option, double value) {
  if (!std::isfinite(value) || value <= 0) reject("{} must be above 0, found {}", option, value);
}

inline void expect_fraction(std::string_view option, double value) {
  if (!(value >= 0 && value <= 1)) reject("{} must be from 0 to 1, found {}", option, value);
}

inline void expect_below_one(std::string_view option, double value) {
  if (!(value >= 0 && value < 1)) reject("{} must be at least 0 and below 1, found {}", option, value);
}

inline void expect_one_of(std::string_view option, const std::string& value, const std::vector<std::string>& choices) {
  if (std::ranges::find(choices, value) == choices.end()) {
    reject("{} must be one of {}, found '{}'", option, join(choices), value);
  }
}

}  // namespace kerata
