#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include "graph/node_map.h"

namespace kerata::graph {

// If the elements of `value` are one row of `width` again and again: a value that holds that row, in some shape, or its
// only number. Otherwise null.
Value repeated_row(const Value& value, std::int64_t width);

// A simplified graph, in which freezing can see the parts of each batch normalization and call.
Graph prepare_to_freeze(const Graph& graph);

// Makes graphs whose weights are constants cheaper to run. What follows from constants alone is computed now. Scaling
// and shifting a product's columns become its weights and one bias, and so does scaling all of its input. A shift of
// its input stays, since folding that would cancel digits. Equal constants are computed once for all graphs.
class Freezer {
 public:
  // Gives the results of a graph that has no parameter.
  using Evaluate = std::function<Arrays(const Graph&)>;

  explicit Freezer(Evaluate evaluate) : evaluate_(std::move(evaluate)) {}

  // Takes a prepared graph. Nothing is computed from the `varying` nodes, which depend on a size that is to stay open.
  Graph freeze(const Graph& graph, const NodeSet& varying = {});

 private:
  struct Computed {
    Value expression;  // It keeps alive the constants whose addresses are in the key.
    Array array;
  };

  Values computed(const Values& expressions);

  Evaluate evaluate_;
  std::unordered_map<std::string, Computed> known_;
};

}  // namespace kerata::graph
