#pragma once

#include <vector>

#include "backends/cpu/compiler/fusion.h"

// The passes from a graph to the groups that become its steps. A body is compiled by itself, and so gets them too.
namespace kerata::backends::cpu {

struct Settings;

// An equal graph, with the same parameters, whose nodes all have kernels.
graph::Graph rewrite_for_kernels(graph::Graph graph, const Settings& settings);

// The groups that compute `results`, in an order in which they can run.
// Those of packed layers are among them.
std::vector<Group> group_into_kernels(const graph::Values& results, const std::vector<Group>& packed = {});

}  // namespace kerata::backends::cpu
