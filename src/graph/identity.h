#pragma once

#include <string>

#include "graph/node.h"

namespace kerata::graph {

// Bytes that two graphs share only if they are the same, node for node. They differ from one build to another.
std::string signature(const Graph& graph);
// The same, for a caller that has nodes_of(graph).
std::string signature(const Graph& graph, const Values& nodes);
// Appends those of a node's op, type and attributes.
void append_signature(const Node& node, std::string& bytes);
// Appends a number that no other, and no longer one, can be taken for.
void append_signature(std::uint64_t number, std::string& bytes);

// Whether it is a constant too large to compare. Such a one is known by its address, for as long as it lives.
bool is_large_constant(const Node& node);
// As append_signature(), but with a large constant's address for its elements.
void append_signature_by_address(const Node& node, std::string& bytes);

}  // namespace kerata::graph
