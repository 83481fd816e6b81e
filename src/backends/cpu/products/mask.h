#pragma once

#include "backends/cpu/compiler/fusion.h"

namespace kerata::backends::cpu {

// If the group's product only ever reaches `select(0 < y, ..., ...)`, as in the gradient of a ReLU, returns y: the
// product is then needed only where y is not zero. Otherwise returns null.
graph::Value find_mask(const Group& group);

}  // namespace kerata::backends::cpu
