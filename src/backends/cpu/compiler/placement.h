#pragma once

#include <unordered_map>
#include <vector>

#include "backends/cpu/compiler/fusion.h"

namespace kerata::backends::cpu {

// The same stretch of each row of an array.
struct Columns {
  std::int64_t first = 0, count = 0, row_length = 0;
};

// Columns of a value that its kernel may store straight among the columns of another, which then takes no copy.
struct Placement {
  graph::Value target;  // A concatenation that the value is a part of, or a slice of the value.
  Columns from, to;
};

struct Placements {
  std::vector<Placement> all;
  bool is_needed_whole = false;
};

// For the large outputs of the groups.
std::unordered_map<graph::Value, Placements> find_placements(const std::vector<Group>& groups,
                                                             const graph::Values& results);

// Where each operand goes.
std::vector<Columns> columns_of_parts(const graph::Node& concatenation);

}  // namespace kerata::backends::cpu
