#pragma once

#include "graph/node.h"

namespace kerata::backends::pjrt {

// Numbers a value that is passed between stages. The graph's parameters come first.
using Slots = std::vector<std::size_t>;

// Either one node that is a While or encloses one, or a piece of the graph that holds none.
struct Stage {
  graph::Value node;
  graph::Graph piece;
  int state = 0;  // How many of the piece's first results may take the memory of its first parameters.
  Slots reads, writes;
  Slots last_reads;  // Nothing later needs these.
};

struct Stages {
  std::vector<Stage> in_order;
  graph::Types slots;
  Slots results;
};

// Cuts a graph at each node that is a While or encloses one. A value is computed as late as it can be.
Stages cut_at_while_loops(const graph::Graph& graph, int state);

}  // namespace kerata::backends::pjrt
