#include "backends/cpu/compiler/thin_fusion.h"

#include <unordered_map>

#include "backends/cpu/products/feed.h"
#include "backends/cpu/products/thin_convolution.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

using graph::Op;
using GroupsByNode = std::unordered_map<const graph::Node*, Group*>;

bool has_thin_anchor(const Group& group) { return group.anchor && ThinConvolution::describes(*group.anchor); }

GroupsByNode makers_of_outputs(std::vector<Group>& groups) {
  GroupsByNode makers;
  for (Group& group : groups) {
    for (const graph::Value& output : group.outputs) makers[output.get()] = &group;
  }
  return makers;
}

void prepend_members(Group& group, graph::Values first) {
  std::erase_if(group.members, [&](const graph::Value& member) { return std::ranges::count(first, member) > 0; });
  group.members = graph::joined(std::move(first), group.members);
}

// What followed the kernel's gradient, such as the optimizer, stays behind as an elementwise group.
void move_kernel_gradient(Group& from, Group& to, const GroupsByNode& makers) {
  const graph::Value gradient = from.anchor;
  if (ThinConvolution(*gradient) != ThinConvolution(*to.anchor)) return;
  const graph::Values prologues = members_behind(from.members, gradient->operands);
  for (const graph::Value& node : graph::joined(prologues, {gradient})) {
    for (const graph::Value& operand : node->operands) {
      const auto maker = makers.find(under_views(operand));
      if (maker != makers.end() && maker->second >= &to) return;
    }
  }
  prepend_members(to, prologues);
  to.members.push_back(gradient);
  to.outputs.push_back(gradient);

  std::erase(from.outputs, std::exchange(from.anchor, nullptr));
  from.members = members_behind(from.members, from.outputs);
  if (!from.members.empty()) from.kernel = &kernel_for(*from.members.front());
}

void join_thin_gradients(std::vector<Group>& groups) {
  GroupsByNode makers = makers_of_outputs(groups), waiting;  // Those by the gradient that they are given.
  for (Group& group : groups) {
    if (!has_thin_anchor(group) || !ThinConvolution(*group.anchor).can_join_gradients()) continue;
    const graph::Values operands = group.anchor->operands;
    if (group.anchor->op == Op::ConvInputGrad) waiting[operands[0].get()] = &group;
    if (group.anchor->op != Op::ConvKernelGrad || operands[0] == operands[1]) continue;
    const auto is_elementwise = [](const graph::Value& member) { return graph::is_elementwise(member->op); };
    if (!std::ranges::all_of(group.members, is_elementwise)) continue;
    if (const auto partner = waiting.extract(operands[1].get())) move_kernel_gradient(group, *partner.mapped(), makers);
  }
}

// Whether the group could compute `value` for each of its nodes that reads it.
bool could_compute(const Group& group, const graph::Value& value) {
  for (const graph::Value& node : group.nodes()) {
    for (const graph::Value& operand : node->operands) {
      if (under_views(operand) != value.get()) continue;
      if (without_reshapes(operand) != value || !takes_prologue(*node, operand)) return false;
    }
  }
  return true;
}

void take_in_prologues(std::vector<Group>& groups, const graph::Values& results) {
  GroupsByNode readers;  // Null if there are several.
  for (const graph::Value& result : results) readers[under_views(result)] = nullptr;
  for (Group& group : groups) {
    for (const graph::Value& node : group.nodes()) {
      for (const graph::Value& operand : node->operands) {
        Group*& reader = readers.try_emplace(under_views(operand), &group).first->second;
        if (reader != &group) reader = nullptr;
      }
    }
  }
  for (Group& group : groups) {
    if (group.anchor || group.outputs.size() != 1) continue;
    const auto is_elementwise = [](const graph::Value& member) { return graph::is_elementwise(member->op); };
    Group* reader = readers[group.outputs[0].get()];
    if (!reader || !has_thin_anchor(*reader) || !std::ranges::all_of(group.members, is_elementwise) ||
        !could_compute(*reader, group.outputs[0]))
      continue;
    prepend_members(*reader, std::exchange(group, {}).members);
  }
}

}  // namespace

void fuse_around_thin_convolutions(std::vector<Group>& groups, const graph::Values& results) {
  if (std::ranges::none_of(groups, has_thin_anchor)) return;
  join_thin_gradients(groups);
  take_in_prologues(groups, results);
  std::erase_if(groups, [](const Group& group) { return group.outputs.empty(); });
}

}  // namespace kerata::backends::cpu
