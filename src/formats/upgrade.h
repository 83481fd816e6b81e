#pragma once

#include <string_view>

#include "formats/origin.h"

namespace kerata::formats {

// Keras 2's `clip(x / 5 + 1 / 2, 0, 1)`. Keras 3 kept the name "hard_sigmoid" for another slope.
inline constexpr std::string_view kKeras2HardSigmoid = "keras2_hard_sigmoid";

// The config, at every depth, with plain lists for Python's tuples, today's class names ("package>Class" for
// a user's), and the options spelled out
// whose meaning depends on the version. Options that were merely renamed or retired are each component's own business.
Config upgrade(const Config& config, const Origin& origin);

// The member, or null if there is none.
const Config& member_or_null(const Config& config, std::string_view key);

}  // namespace kerata::formats
