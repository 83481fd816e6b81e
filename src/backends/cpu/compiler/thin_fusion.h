#pragma once

#include "backends/cpu/compiler/fusion.h"

namespace kerata::backends::cpu {

// Saves passes over memory around thin convolutions. The kernel's gradient becomes a member of the group of the
// input's, which reads the same rows. Then an elementwise group that only such a convolution reads becomes its
// prologue.
void fuse_around_thin_convolutions(std::vector<Group>& groups, const graph::Values& results);

}  // namespace kerata::backends::cpu
