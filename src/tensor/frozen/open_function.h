#pragma once

#include "graph/open/open_graph.h"
#include "tensor/frozen/snapshot.h"

namespace kerata::tensor {

// A frozen function for any number of rows, which is open size 0, and for any values of its other open sizes.
struct OpenFunction {
  std::span<const graph::OpenNode> inputs() const;
  // With kAnySize where they depend on an open size.
  graph::Types input_types() const;
  graph::Types output_types() const;

  graph::OpenGraph graph;
  graph::Sizes example;                // Open sizes that it takes, none of them 1.
  graph::Sizes most;                   // The limit of each open size.
  std::vector<IndexRule> index_rules;  // If there are any, the first result is their report.
  bool mixes_rows = false;
};

// The first axis of each input runs over the rows, and any other with kAnySize stays open too. `body` is traced at
// several sizes, and what that shows is checked at others, from the least to far more than any of those. Throws an
// InputError if one graph does not serve them all.
OpenFunction freeze_with_open_sizes(const TensorFunction& body, const graph::Types& inputs);

}  // namespace kerata::tensor
