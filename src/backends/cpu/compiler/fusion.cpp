#include "backends/cpu/compiler/fusion.h"

#include <algorithm>
#include <unordered_map>

#include "backends/cpu/compiler/view.h"
#include "backends/cpu/steps/steps.h"
#include "graph/node_map.h"

namespace kerata::backends::cpu {

using graph::Op;

namespace {

// Groups are made from the last to the first, so the user with the highest number runs first.
struct Uses {
  void add(int group, bool in_order) {
    if (first_group >= 0 && group != first_group) shared = true;
    if (group > first_group) {
      first_group = group;
      first_reads_in_order = in_order;
    } else if (group == first_group) {
      first_reads_in_order &= in_order;
    }
  }

  int first_group = -1;
  bool first_reads_in_order = false;  // It needs element i for its own element i, and for no other.
  bool shared = false;                // With another group, or with the caller.
};

bool needs_step(const graph::Node& node) {
  return !has_trait(node.op, graph::kSource) && node.op != Op::Result && !is_view(node);
}

bool can_join(const graph::Node& node, const Uses& uses, const Group& group) {
  if (!uses.first_reads_in_order) return false;
  if (!graph::is_elementwise(node.op)) return !group.anchor && kernel_for(node).takes_epilogue(node);
  const bool feeds_reduction = group.anchor && group.anchor->op == Op::Reduce;
  return !feeds_reduction || !uses.shared;
}

}  // namespace

graph::Values Group::nodes() const {
  graph::Values nodes = members;
  if (anchor) nodes.push_back(anchor);
  return nodes;
}

const graph::Node* under_views(const graph::Value& value) {
  const graph::Node* node = value.get();
  while (is_view(*node) || node->op == Op::Result) node = node->operands[0].get();
  return node;
}

std::unordered_map<graph::Value, graph::Value> sole_users(const Group& group) {
  std::unordered_map<graph::Value, graph::Value> users;
  for (const graph::Value& output : group.outputs) users[output] = nullptr;
  for (const graph::Value& member : group.members) {
    for (const graph::Value& operand : member->operands) {
      const auto [user, is_first] = users.try_emplace(without_reshapes(operand), member);
      if (!is_first || !graph::is_elementwise(member->op)) user->second = nullptr;
    }
  }
  return users;
}

// A node may join only the first group that uses it. Every other user then still runs later, so no cycle can form.
std::vector<Group> fuse(const graph::Values& results, const std::vector<Group>& given) {
  const graph::Values order = graph::topological_order(results);
  graph::NodeMap<Uses> uses;
  for (const graph::Value& result : results) uses[*under_views(result)].shared = true;

  graph::NodeMap<const Group*> settled;
  for (const Group& group : given) {
    for (const graph::Value& node : group.nodes()) settled[*node] = &group;
  }

  std::vector<Group> groups;
  for (auto it = order.rbegin(); it != order.rend(); ++it) {
    const graph::Value& node = *it;
    if (!needs_step(*node)) continue;
    if (const Group* const* own = settled.find(*node)) {
      if ((*own)->outputs.front() != node) continue;
      std::ranges::reverse(groups.emplace_back(**own).members);
      for (const graph::Value& member : (*own)->nodes()) {
        for (const graph::Value& operand : member->operands)
          uses[*under_views(operand)].add(static_cast<int>(groups.size()) - 1, false);
      }
      continue;
    }
    const Uses use = uses[*node];
    const bool joins = use.first_group >= 0 && can_join(*node, use, groups[use.first_group]);
    if (!joins) groups.emplace_back();
    const int number = joins ? use.first_group : static_cast<int>(groups.size()) - 1;

    Group& group = groups[number];
    const bool elementwise = graph::is_elementwise(node->op);
    if (!joins || !elementwise) group.kernel = &kernel_for(*node);
    if (elementwise) {
      group.members.push_back(node);
    } else {
      group.anchor = node;
    }
    if (!joins || use.shared) group.outputs.push_back(node);
    for (const graph::Value& operand : node->operands) {
      const graph::Node* source = under_views(operand);
      uses[*source].add(number, (elementwise || node->op == Op::Reduce) && without_reshapes(operand).get() == source);
    }
  }

  std::ranges::reverse(groups);
  for (Group& group : groups) std::ranges::reverse(group.members);
  return groups;
}

}  // namespace kerata::backends::cpu
