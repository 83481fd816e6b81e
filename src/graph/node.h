#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "graph/fields.h"
#include "graph/op.h"

namespace kerata::graph {

struct Type {
  DType dtype = DType::Float32;
  Shape shape;

  std::int64_t bytes() const { return shape.elements() * static_cast<std::int64_t>(size_of(dtype)); }
  bool operator==(const Type&) const = default;
};

using Types = std::vector<Type>;

// Such as "float32(32, 10)".
std::string format_as(const Type& type);

struct Node;

// Nodes never change, and own their operands, so a value is also the whole expression that computes it.
using Value = std::shared_ptr<const Node>;
using Values = std::vector<Value>;

// A function. The results depend on no Parameter but `parameters`, some of which may be unused.
struct Graph {
  Values parameters;
  Values results;
};

// A graph that a node runs. Bodies may share nodes, parameters included, with each other.
using Body = std::shared_ptr<const Graph>;
using Bodies = std::vector<Body>;

// Counts nodes as they are made, so a node's is above its operands'.
using Serial = std::uint64_t;
// Nodes that are made from now on have a serial of at least this.
Serial next_serial();

struct Node {
  // Checks nothing: nodes are made by make(), or by a function of ops.h.
  Node(Op op, Type type, Values operands, Attributes attributes, Bodies bodies = {});
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  const Shape& shape() const { return type.shape; }
  DType dtype() const { return type.dtype; }
  template <class Spec>
  const Spec& get() const {
    return std::get<Spec>(attributes);
  }

  Op op;
  Type type;  // Means nothing for an op with several results.
  Values operands;
  Attributes attributes;
  Bodies bodies;
  Serial serial;
};

// A node, checked by its op's definition: throws an InputError if it is ill-formed. `asked` is the result's type for an
// op that leaves that open, as a reshape does; the others ignore it.
Value make(Op op, Values operands, Attributes attributes = {}, Type asked = {}, Bodies bodies = {});
// The kind of attributes that `op` takes, with their defaults.
Attributes blank_attributes(Op op);

// For an op with several results: their types, and a Result node for each.
Types result_types(const Node& node);
Values results_of(const Value& node);

Types types_of(const Values& values);
Values joined(Values first, const Values& second);

// Every node that `roots` depend on, once, operands first, in the same order for equal expressions. Bodies are not
// entered, and nor are the operands of a node that is older than `since`.
Values topological_order(const Values& roots, Serial since = 0);
// The same for a whole graph, with its parameters first.
Values nodes_of(const Graph& graph);

// One line a node, for people and for tests.
std::string to_string(const Graph& graph);

}  // namespace kerata::graph
