#pragma once

#include "graph/node.h"

// A body is traced among the nodes of its caller, and may use any of them. Closing it makes those its last parameters.
namespace kerata::graph {

// What leaves a body besides the nodes that are older than it.
enum class Hoist {
  Nothing,     // For a body that may not run.
  Invariants,  // All that surely ends and depends on none of its parameters, which a loop then computes once.
};

struct Closure {
  Bodies bodies;
  Values captured;  // The arguments for the parameters that all of them gained.
};

// The nodes of `open` were made since `since`, but for those that they capture.
Closure close(const std::vector<Graph>& open, Serial since, Hoist hoist);

// A scan whose body is open: it takes a parameter for each of `initial`, then one for each of `inputs`.
Values close_scan(const Values& initial, const Values& inputs, const Graph& open, Serial since, std::int64_t length,
                  bool reverse);

}  // namespace kerata::graph
