#pragma once

#include "graph/node.h"

// Rewrites that must know all who read a value. They see composites before any is inlined, and give `results` or their
// equals.
namespace kerata::backends::cpu {

graph::Values without_unread_bias_gradients(const graph::Values& results);

}  // namespace kerata::backends::cpu
