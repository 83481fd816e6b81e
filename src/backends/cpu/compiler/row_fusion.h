#pragma once

#include "backends/cpu/compiler/fusion.h"

namespace kerata::backends::cpu {

// Merges groups that work along the same rows: reductions of each row, the elementwise ops before and after them, and
// sums over those rows. A softmax or a LayerNormalization thus becomes one group, and its gradient another.
void fuse_along_rows(std::vector<Group>& groups, const graph::Values& results);

}  // namespace kerata::backends::cpu
