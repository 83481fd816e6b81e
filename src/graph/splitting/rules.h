#pragma once

#include <optional>

#include "graph/splitting/layout.h"

// How the axes of an op's operands correspond to each other and to those of its results.
namespace kerata::graph::splitting {

// One way for every replica to compute a node from what it holds of the operands.
struct Way {
  Layouts operands, results;
  bool splits_bodies = false;  // Otherwise they stay as they are.
};

// The way in which each replica computes all of it, which is always right.
Way whole_way(const Node& node);
// The way that gives results of this split layout, if each part of them needs only that part of the operands.
std::optional<Way> way_to(const Node& node, const Layout& result);
// The way that takes this operand in this split layout, if there is one. It may sum over the rows.
std::optional<Way> way_from(const Node& node, std::size_t operand, const Layout& given);

// Whether the node of its operands' terms is a term of the node.
bool passes_terms(const Node& node);

}  // namespace kerata::graph::splitting
