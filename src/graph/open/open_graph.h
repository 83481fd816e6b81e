#pragma once

#include <optional>
#include "graph/node_map.h"
#include "graph/open/formulas.h"

namespace kerata::graph {

// A scalar constant that depends on a size, as the divisor of a mean does: factor * size^power.
struct OpenScalar {
  Size size = 0;
  double factor = 1, power = 1;
};

// A node with a formula for each of its numbers.
struct OpenNode {
  Op op = Op::Parameter;
  DType dtype = DType::Float32;
  std::vector<Size> shape{};
  std::vector<std::vector<Size>> fields{};  // As field_lists() has them.
  std::vector<std::size_t> operands{};      // Earlier nodes of its body.
  std::vector<std::size_t> bodies{};        // Earlier bodies.
  Array constant{};                         // A Constant has this or the next.
  std::optional<OpenScalar> scalar{};
};

struct OpenBody {
  std::vector<OpenNode> nodes;  // The parameters come first.
  std::vector<std::size_t> results;
};

// One graph for all values of a few sizes, such as the batch's and a sequence's length.
struct OpenGraph {
  const OpenBody& main() const { return bodies.back(); }
  bool is_number(Size size) const { return formulas[size].kind == Formula::Kind::Number; }
  // With kAnySize where it depends on an open size.
  Type type_of(const OpenNode& node) const;
  bool depends_on_sizes(const OpenNode& node) const;

  Formulas formulas;
  std::vector<OpenBody> bodies;
};

struct Instance {
  Graph graph;
  std::vector<Values> nodes;  // What each node of each body has become.
};

// The graph at these sizes. Each node is checked by its op's definition, so this throws an InputError if they do not
// suit it. The places in `open_graph` must be in range.
Instance instantiate(const OpenGraph& open_graph, std::span<const std::int64_t> sizes);

}  // namespace kerata::graph
