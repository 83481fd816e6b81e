#pragma once

#include <vector>

#include "graph/node.h"

namespace kerata::backends::cpu {

// Nodes that become one step. Views belong to no group: a step reads through them.
struct Group {
  graph::Value anchor;        // The node that is not elementwise, if there is one.
  graph::Values elementwise;  // Operands first. They come before an anchor that is a Reduce, and after any other.
  graph::Values outputs;      // The members that are needed outside the group.
  graph::Values column_sums;  // Reduce nodes that add up the rows of members. They are outputs too.
};

// The node whose step makes the elements of `value`.
const graph::Node* under_views(const graph::Value& value);

// The member that uses `value`, if there is one such use and no other. Otherwise null.
graph::Value only_user(const Group& group, const graph::Value& value);

// The groups that compute `results`, in an order in which they can run.
std::vector<Group> fuse(const graph::Values& results);

}  // namespace kerata::backends::cpu
