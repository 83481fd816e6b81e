#pragma once

#include "backends/cpu/compiler/fusion.h"
#include "backends/cpu/compiler/lowering.h"

namespace kerata::backends::cpu {

// A way to compute a node. Each is defined in its own file, and listed under its op in kernel_table.cpp.
struct Kernel {
  // Adds the steps of a group whose anchor is the node.
  void (*lower)(Lowering&, const Group&) = nullptr;
  // For a composite, this is to check the name, the options, and the types of the operands and the results.
  bool (*supports)(const graph::Node&) = [](const graph::Node&) { return true; };
  // Whether it can also compute the elementwise ops that follow the node, piece by piece.
  bool (*takes_epilogue)(const graph::Node&) = [](const graph::Node&) { return false; };
};

// The first kernel in the table that supports the node, or null.
const Kernel* find_kernel(const graph::Node& node);
// The same, but it throws an InputError if there is none.
const Kernel& kernel_for(const graph::Node& node);

// Adds the steps of a node that is in no group, since a kernel made it for itself.
void lower_node(Lowering& lowering, const graph::Value& node);

// For a group with no anchor. An output that is no member is copied.
void lower_elementwise(Lowering& lowering, const Group& group);
// For a product or a convolution that is not empty, in bfloat16.
void lower_with_onednn(Lowering& lowering, const graph::Value& node);

}  // namespace kerata::backends::cpu
