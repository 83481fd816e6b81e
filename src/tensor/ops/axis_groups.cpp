#include "tensor/ops/axis_groups.h"

#include <algorithm>
#include <cctype>

#include "core/format.h"

namespace kerata::tensor {
namespace {

AxisGroups parse_axis_groups(std::string_view text) {
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  AxisGroups groups;
  bool is_open = false;
  for (auto next = text.begin(); next != text.end();) {
    if (is_in_name(*next)) {
      const auto end = std::find_if_not(next, text.end(), is_in_name);
      (is_open ? groups.back() : groups.emplace_back()).emplace_back(next, end);
      next = end;
      continue;
    }
    const char c = *next++;
    if (c == (is_open ? ')' : '('))
      is_open = !is_open;
    else if (c != ' ')
      reject("unexpected '{}'", c);
    if (c == '(') groups.emplace_back();
  }
  if (is_open) reject("a '(' is not closed");
  return groups;
}

}  // namespace

AxisPattern parse_axis_pattern(std::string_view text) {
  const std::size_t arrow = text.find("->");
  if (arrow == std::string_view::npos) reject("expected '->' between the axes before and after");
  return {parse_axis_groups(text.substr(0, arrow)), parse_axis_groups(text.substr(arrow + 2))};
}

}  // namespace kerata::tensor
