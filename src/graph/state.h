#pragma once

#include "core/format.h"
#include "graph/node.h"

namespace kerata::graph {

// Throws an InputError unless the first `state` results can take the places of the first `state` parameters.
inline void check_state(const Graph& graph, int state) {
  if (state < 0 || state > std::ssize(graph.parameters) || state > std::ssize(graph.results)) {
    reject("a state of {} arrays does not fit {} parameters and {} results", state, graph.parameters.size(),
           graph.results.size());
  }
  for (int i = 0; i < state; ++i) {
    if (graph.parameters[i]->type != graph.results[i]->type) {
      reject("state array {} goes in as {} but comes out as {}", i, graph.parameters[i]->type, graph.results[i]->type);
    }
  }
}

}  // namespace kerata::graph
