#include "backends/cpu/compiler/recompute.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "backends/cpu/compiler/view.h"
#include "backends/cpu/products/thin_convolution.h"
#include "backends/cpu/steps/row_kernel.h"

namespace kerata::backends::cpu {
namespace {

using graph::Op;

// In simple operations. Storing an element and reading it from memory takes about as long as the limit.
constexpr int kMostRecomputedCost = 16;

int cost_to_recompute(const graph::Node& node) {
  switch (node.op) {
    case Op::Negate:
    case Op::Abs:
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply:
    case Op::Maximum:
    case Op::Minimum:
    case Op::Select:
    case Op::Convert: return 1;
    case Op::Divide: return is_float(node.dtype()) ? 3 : kMostRecomputedCost + 1;
    case Op::Erf:
    case Op::Tanh:
    case Op::Logistic: return 8;
    default: return graph::is_comparison(node.op) ? 1 : kMostRecomputedCost + 1;
  }
}

// How to compute a member again.
struct Recipe {
  graph::Values nodes;
  graph::Value array;  // All else that the nodes read is broadcast. It may be null.
};

class Recomputer {
 public:
  Recomputer(std::vector<Group>& groups, const graph::Values& results) : groups_(&groups), added_(groups.size()) {
    for (const graph::Value& result : results) stored_[under_views(result)].must_stay = true;
    for (int i = 0; i < std::ssize(groups); ++i) {
      for (const graph::Value& node : groups[i].nodes()) {
        for (const graph::Value& operand : node->operands) note_read(i, *node, operand);
      }
      for (const graph::Value& output : groups[i].outputs) stored_[output.get()];
    }
  }

  // From the last group to the first, so that an array which a recipe reads is not given up later.
  void run() {
    for (auto group = groups_->rbegin(); group != groups_->rend(); ++group) {
      if (group->kernel != &kRowKernel) give_up_outputs(*group);
    }
    for (std::size_t i = 0; i < groups_->size(); ++i) {
      graph::Values &added = added_[i], &members = (*groups_)[i].members;
      std::ranges::sort(added, {}, [](const graph::Value& node) { return node->serial; });
      members.insert(members.begin(), added.begin(), std::unique(added.begin(), added.end()));
    }
    std::erase_if(*groups_, [](const Group& group) { return group.outputs.empty(); });
  }

 private:
  struct Stored {
    std::vector<int> readers;
    bool must_stay = false;
  };
  using Recipes = std::unordered_map<const graph::Node*, std::optional<Recipe>>;  // By member.

  void note_read(int reader, const graph::Node& node, const graph::Value& operand) {
    const graph::Node* source = under_views(operand);
    if (!graph::is_elementwise(source->op)) return;
    const bool in_order = (graph::is_elementwise(node.op) || node.op == Op::Reduce || takes_prologue(node, operand)) &&
                          without_reshapes(operand).get() == source && (*groups_)[reader].kernel != &kRowKernel;
    if (!in_order) stored_[source].must_stay = true;
    const auto found = stored_.find(source);
    if (found == stored_.end()) return;
    std::vector<int>& readers = found->second.readers;
    if (readers.empty() || readers.back() != reader) readers.push_back(reader);
  }

  bool may_give_up(const graph::Node& output) const {
    constexpr std::int64_t kLeastElements = 4096;
    constexpr std::size_t kMostReaders = 4;
    const Stored& stored = stored_.at(&output);
    return !stored.must_stay && stored.readers.size() <= kMostReaders && output.shape().elements() >= kLeastElements;
  }

  // An operand is computed as well if it is a member, and has a recipe or is not stored.
  std::optional<Recipe> recipe_for(const graph::Value& member, const Recipes& recipes) const {
    if (!graph::is_elementwise(member->op)) return std::nullopt;
    Recipe recipe{{member}};
    for (const graph::Value& operand : member->operands) {
      const graph::Value& source = without_reshapes(operand);
      if (source->op == Op::Broadcast) continue;
      Recipe part{.array = source};
      if (const auto own = recipes.find(source.get()); own != recipes.end()) {
        if (!own->second) return std::nullopt;
        part = *own->second;
      }
      if (part.array && (is_view(*part.array) || (recipe.array && recipe.array != part.array))) return std::nullopt;
      if (part.array) recipe.array = part.array;
      for (const graph::Value& node : part.nodes) {
        if (std::ranges::count(recipe.nodes, node) == 0) recipe.nodes.push_back(node);
      }
    }
    int cost = 0;
    for (const graph::Value& node : recipe.nodes) cost += cost_to_recompute(*node);
    return cost <= kMostRecomputedCost ? std::optional(std::move(recipe)) : std::nullopt;
  }

  void give_up_outputs(Group& group) {
    const auto is_output = [&](const graph::Value& node) { return std::ranges::count(group.outputs, node) > 0; };
    Recipes recipes;
    if (group.anchor && !is_output(group.anchor)) recipes[group.anchor.get()];
    graph::Values candidates;
    std::unordered_map<graph::Value, std::int64_t> bytes_saved;  // By the array that is kept instead.
    for (const graph::Value& member : group.members) {
      std::optional<Recipe> recipe = recipe_for(member, recipes);
      if (is_output(member)) {
        if (!recipe || !may_give_up(*member)) continue;
        candidates.push_back(member);
        bytes_saved[recipe->array] += member->type.bytes();
      }
      recipes[member.get()] = std::move(recipe);
    }
    for (const graph::Value& output : candidates) {
      const auto& [nodes, array] = *recipes[output.get()];
      if (array && bytes_saved[array] < array->type.bytes()) continue;
      if (array) stored_[array.get()].must_stay = true;
      for (const int reader : stored_[output.get()].readers) added_[reader] = graph::joined(added_[reader], nodes);
      std::erase(group.outputs, output);
    }
    if (!candidates.empty()) drop_unused_members(group);
  }

  static void drop_unused_members(Group& group) {
    std::unordered_set<graph::Value> used(group.outputs.begin(), group.outputs.end());
    for (auto member = group.members.rbegin(); member != group.members.rend(); ++member) {
      if (!used.contains(*member)) continue;
      for (const graph::Value& operand : (*member)->operands) used.insert(without_reshapes(operand));
    }
    std::erase_if(group.members, [&](const graph::Value& member) { return !used.contains(member); });
  }

  std::vector<Group>* groups_;
  std::vector<graph::Values> added_;  // By group.
  std::unordered_map<const graph::Node*, Stored> stored_;
};

}  // namespace

void recompute_cheap_values(std::vector<Group>& groups, const graph::Values& results) {
  Recomputer(groups, results).run();
}

}  // namespace kerata::backends::cpu
