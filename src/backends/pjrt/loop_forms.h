#pragma once

#include "graph/node.h"

// Loops, as graphs that the host runs again and again.
namespace kerata::backends::pjrt {

// It takes a While's operands and then a number of iterations, runs at most that many, and gives the carries and then
// how many it ran. The loop is over if those are fewer.
graph::Graph slice_of_while(const graph::Node& loop);

// A Scan's state is the number of the iteration, its carries and its stacked outputs.
struct ScanSteps {
  graph::Graph start;  // From the initial carries to the first state.
  graph::Graph step;   // From a state, and the Scan's other operands, to the next state.
};
ScanSteps steps_of_scan(const graph::Node& scan);

}  // namespace kerata::backends::pjrt
