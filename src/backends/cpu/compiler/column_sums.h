#pragma once

#include "backends/cpu/compiler/fusion.h"

namespace kerata::backends::cpu {

// Moves each large sum over rows, such as a bias's gradient or a batch's statistics, into the group that makes its
// terms. They are then added up while they are in cache.
void merge_column_sums(std::vector<Group>& groups);

}  // namespace kerata::backends::cpu
