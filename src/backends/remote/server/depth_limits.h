#pragma once

#include "graph/node.h"

namespace kerata::backends::remote {

// Throws an InputError if a compiler, which recurses along some chains of ops, could overflow its stack. It must be
// given the graph that is compiled: simplifying joins chains, by removing the ops between them. So does inlining
// composites, which is checked too.
void check_depth(const graph::Graph& simplified);

}  // namespace kerata::backends::remote
