#pragma once

#include "backends/cpu/compiler/lowering.h"

namespace kerata::backends::cpu {

// `roots`, with each recurrence either in the form that suits the graph around it, or inlined if a scan is faster. A
// loop keeps its records only for a gradient, and that computes only what is read.
graph::Values plan_recurrences(const graph::Values& roots, const Settings& settings);

}  // namespace kerata::backends::cpu
