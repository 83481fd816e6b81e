#include "backends/cpu/compiler/fusion.h"

#include <algorithm>
#include <unordered_map>

#include "backends/cpu/compiler/column_sums.h"
#include "backends/cpu/compiler/view.h"
#include "backends/cpu/steps/steps.h"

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
  if (!graph::is_elementwise(node.op)) return !group.anchor && takes_epilogue(node);
  const bool feeds_reduction = group.anchor && group.anchor->op == Op::Reduce;
  return !feeds_reduction || !uses.shared;
}

}  // namespace

const graph::Node* under_views(const graph::Value& value) {
  const graph::Node* node = value.get();
  while (is_view(*node) || node->op == Op::Result) node = node->operands[0].get();
  return node;
}

graph::Value only_user(const Group& group, const graph::Value& value) {
  if (std::ranges::count(group.outputs, value) > 0) return nullptr;
  for (const graph::Value& sum : group.column_sums) {
    if (without_reshapes(sum->operands[0]) == value) return nullptr;
  }
  graph::Value user;
  for (const graph::Value& member : group.elementwise) {
    for (const graph::Value& operand : member->operands) {
      if (without_reshapes(operand) != value) continue;
      if (user) return nullptr;
      user = member;
    }
  }
  return user;
}

// A node may join only the first group that uses it. Every other user then still runs later, so no cycle can form.
std::vector<Group> fuse(const graph::Values& results) {
  std::unordered_map<const graph::Node*, Uses> uses;
  for (const graph::Value& result : results) uses[under_views(result)].shared = true;

  std::vector<Group> groups;
  const graph::Values order = graph::topological_order(results);
  for (auto it = order.rbegin(); it != order.rend(); ++it) {
    const graph::Value& node = *it;
    if (!needs_step(*node)) continue;
    const Uses use = uses[node.get()];
    const bool joins = use.first_group >= 0 && can_join(*node, use, groups[use.first_group]);
    if (!joins) groups.emplace_back();
    const int number = joins ? use.first_group : static_cast<int>(groups.size()) - 1;

    Group& group = groups[number];
    const bool elementwise = graph::is_elementwise(node->op);
    if (elementwise) {
      group.elementwise.push_back(node);
    } else {
      group.anchor = node;
    }
    if (!joins || use.shared) group.outputs.push_back(node);
    for (const graph::Value& operand : node->operands) {
      const graph::Node* source = under_views(operand);
      uses[source].add(number, (elementwise || node->op == Op::Reduce) && without_reshapes(operand).get() == source);
    }
  }

  std::ranges::reverse(groups);
  for (Group& group : groups) std::ranges::reverse(group.elementwise);
  merge_column_sums(groups);
  return groups;
}

}  // namespace kerata::backends::cpu
