#pragma once

#include <array>

#include "graph/fields.h"

namespace kerata::backends::cpu {

using HeightWidth = std::array<std::int64_t, 2>;

inline HeightWidth height_width(const graph::Sizes& both) { return {both.at(0), both.at(1)}; }

}  // namespace kerata::backends::cpu
