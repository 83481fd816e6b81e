#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kerata::tensor {

// Names of axes. Those in one pair of parentheses are a group, and so is each of the others.
using AxisGroups = std::vector<std::vector<std::string>>;

struct AxisPattern {
  AxisGroups before, after;
};

// Of a text such as "b (h d) -> h b d".
AxisPattern parse_axis_pattern(std::string_view text);

}  // namespace kerata::tensor
