#pragma once

#include <unordered_map>
#include <vector>

#include "graph/node.h"

namespace kerata::backends::cpu {

struct Kernel;

// Nodes that one kernel computes. Views belong to no group: a step reads through them.
struct Group {
  // The members, then the anchor.
  graph::Values nodes() const;

  const Kernel* kernel = nullptr;
  graph::Value anchor;  // The node that the kernel was chosen for, unless it is a kernel for members alone.
  // Elementwise ops and reductions, operands first. They come before an anchor that is a Reduce, and after any other.
  graph::Values members;
  graph::Values outputs;  // The nodes that are needed outside the group.
};

// The node whose step makes the elements of `value`.
const graph::Node* under_views(const graph::Value& value);

// For each value that the group reads or makes: the elementwise member that uses it, if nothing else does, or null.
std::unordered_map<graph::Value, graph::Value> sole_users(const Group& group);

// Gives each node that needs a step a group, and lets elementwise ops share one. The groups can run in that order.
// Each of `given` is taken as it is, and has one output.
std::vector<Group> fuse(const graph::Values& results, const std::vector<Group>& given = {});

}  // namespace kerata::backends::cpu
