#include "backends/cpu/compiler/column_sums.h"

#include <algorithm>
#include <unordered_map>

#include "backends/cpu/compiler/view.h"
#include "backends/cpu/steps/column_moments.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

// Each range of a step has sums of its own, so they must be few beside their terms.
bool is_large_column_sum(const graph::Value& node) {
  constexpr std::int64_t kLeastColumns = 8, kMostColumns = 4096, kLeastRows = 256, kLeastElements = 16384;
  if (!node || node->op != graph::Op::Reduce || node->dtype() != DType::Float32) return false;
  const auto& [reduction, axes] = node->get<graph::ReduceSpec>();
  const std::int64_t columns = node->shape().elements(), elements = node->operands[0]->shape().elements();
  const bool over_rows = !axes.empty() && axes.back() + 1 == std::ssize(axes);
  return reduction == graph::Reduction::Sum && over_rows && columns >= kLeastColumns && columns <= kMostColumns &&
         elements >= std::max(columns * kLeastRows, kLeastElements);
}

// With fewer rows, a pass of their own costs less than the ranges' tallies would.
bool is_tall_column_moments(const graph::Value& node) {
  constexpr std::int64_t kLeastRows = 2048;
  if (!node || !is_column_moments(*node)) return false;
  const Shape& shape = node->operands[0]->shape();
  return shape.elements() >= shape[-1] * kLeastRows;
}

}  // namespace

// A sum joins the last group that it needs. All else that it reads is ready by then, so the order of groups holds.
void merge_column_sums(std::vector<Group>& groups) {
  std::unordered_map<const graph::Node*, Group*> group_of;
  const auto find_host = [&](const Group& sum) -> Group* {
    Group* last = nullptr;
    bool in_order = false;
    for (const graph::Value& member : sum.nodes()) {
      for (const graph::Value& operand : member->operands) {
        const graph::Node* source = under_views(operand);
        const auto maker = group_of.find(source);
        if (maker == group_of.end() || (last != nullptr && maker->second < last)) continue;
        in_order = (in_order || maker->second != last) && without_reshapes(operand).get() == source &&
                   source->op != graph::Op::Reduce &&
                   (member->op != graph::Op::Composite || operand == member->operands[0]);
        last = maker->second;
      }
    }
    return in_order && (!last->anchor || last->kernel->takes_epilogue(*last->anchor)) ? last : nullptr;
  };

  for (Group& group : groups) {
    Group* host =
        is_large_column_sum(group.anchor) || is_tall_column_moments(group.anchor) ? find_host(group) : nullptr;
    for (const graph::Value& output : group.outputs) group_of[output.get()] = host != nullptr ? host : &group;
    if (host == nullptr) continue;
    std::ranges::copy(group.nodes(), std::back_inserter(host->members));
    host->outputs.push_back(group.anchor);
    group = {};
  }
  std::erase_if(groups, [](const Group& group) { return group.outputs.empty(); });
}

}  // namespace kerata::backends::cpu
