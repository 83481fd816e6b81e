#pragma once

#include <limits>

#include "graph/node.h"

namespace kerata::graph {

// From `least` to `most`.
struct Count {
  static constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();

  constexpr Count(std::size_t exactly = 0) : least(exactly), most(exactly) {}
  constexpr Count(std::size_t least, std::size_t most) : least(least), most(most) {}

  std::size_t least, most;
};

template <class Spec>
Attributes fields_of() {
  return Spec{};
}

// Which operands' gradients are asked for.
using Wanted = std::vector<bool>;

// All that the graph knows of an op. A gradient is float32 whatever the value's type, and null where it is zero. Where
// a function has a corner, the rule is JAX's, since Keras on JAX is the reference.
struct Definition {
  std::string_view name;
  unsigned traits = 0;
  Count operands{}, bodies{};
  Attributes (*fields)() = fields_of<std::monostate>;

  // Throws an InputError if the node is ill-formed. Its `type` is the one that was asked for.
  Type (*type)(const Node& node) = nullptr;
  // That of one operand of `y`, from the gradient `g` of `y`. An op without one is flat.
  Value (*gradient)(const Value& y, const Value& g, std::size_t operand) = nullptr;

  // An op with several results has these two instead. Any op may give all its gradients at once.
  Types (*types)(const Node& node) = nullptr;
  Values (*gradients)(const Value& node, const Values& result_gradients, const Wanted& wanted) = nullptr;

  // Whether each place along this axis of the result is computed from that place of the operands alone, and all in the
  // same way. Where an op does not say so, a batch is not split along that axis; see row_mixing.h.
  bool (*is_independent_along)(const Node& node, int axis) = nullptr;
};

const Definition& definition_of(Op op);

// An op that lacks its definition fails to link.
namespace definitions {
#define KERATA_DECLARATION(name) extern const Definition k##name;
KERATA_GRAPH_OPS(KERATA_DECLARATION)
#undef KERATA_DECLARATION
}  // namespace definitions

}  // namespace kerata::graph
