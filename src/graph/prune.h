#pragma once

#include "graph/node.h"

namespace kerata::graph {

// Drops the results of scans, branches and calls that nothing reads. Scans that differ only in their outputs become
// one: a gradient repeats its forward scan with more of them. Equal expressions must be one node, in bodies too.
Values prune_bodies(const Values& roots);

}  // namespace kerata::graph
