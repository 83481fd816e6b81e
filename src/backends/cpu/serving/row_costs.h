#pragma once

#include "graph/node.h"

namespace kerata::backends::cpu {

struct RowCosts {
  // How many rows are best computed at once: a power of two. More share the reading of the weights, and fewer keep
  // their values in a core's cache.
  std::int64_t best_rows = 1;
  // How many repay waking a thread.
  std::int64_t least_shared_rows = 1;
};

// Of a frozen graph for one row.
RowCosts costs_of_row(const graph::Graph& graph);

}  // namespace kerata::backends::cpu
