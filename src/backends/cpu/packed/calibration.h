#pragma once

#include "backends/cpu/packed/store.h"
#include "graph/node.h"

namespace kerata::backends::cpu::packed {

// The ranges that the sources of a frozen graph's products have on these samples, for those that gain by int8. The
// graph is for one row.
Store::Ranges calibrate(const graph::Graph& graph, const Arrays& samples);

}  // namespace kerata::backends::cpu::packed
