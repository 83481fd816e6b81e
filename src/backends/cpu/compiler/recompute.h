#pragma once

#include "backends/cpu/compiler/fusion.h"

namespace kerata::backends::cpu {

// Has later groups compute cheap values again from the one array that those follow from, where that array takes no more
// memory than they would. A gradient thus needs only the input of a normalization and its activation, and not the
// centred values, the normalized ones and a mask. Such a node is then a member of several groups.
void recompute_cheap_values(std::vector<Group>& groups, const graph::Values& results);

}  // namespace kerata::backends::cpu
