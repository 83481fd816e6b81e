#include "backends/cpu/compiler/deferral.h"

#include <algorithm>
#include <unordered_set>

#include "backends/cpu/steps/deferred_table.h"

namespace kerata::backends::cpu {
namespace {

using graph::Op;

bool may_update_table(const Group& group) {
  const graph::Value& sum = group.anchor;
  return sum && sum->op == Op::Scatter && SparseSum::supports(*sum) && sum->operands[1]->shape().rank() == 1 &&
         DeferredTable::suits(sum->shape(), sum->operands[1]->shape()[0]);
}

// The state parameter that each output replaces, if each replaces just one and is no other result.
std::optional<graph::Values> replaced_arrays(const graph::Graph& graph, int state, const Group& update) {
  graph::Values arrays;
  for (const graph::Value& output : update.outputs) {
    const auto number = std::ranges::find(graph.results, output) - graph.results.begin();
    if (number >= state || output->type != update.anchor->type) return std::nullopt;
    arrays.push_back(graph.parameters[number]);
  }
  return arrays;
}

bool repeats_scalar(const graph::Value& value) {
  return is_view(*value) ? repeats_scalar(value->operands[0]) : value->shape().elements() == 1;
}

bool reads_only_scalars_besides(const graph::Values& arrays, const Group& update) {
  const graph::Values own = update.nodes();
  const auto is_known = [&](const graph::Value& operand) {
    return std::ranges::count(arrays, operand) > 0 || std::ranges::count(own, operand) > 0 || repeats_scalar(operand);
  };
  return std::ranges::all_of(update.members, [&](const graph::Value& member) {
    return member->op != Op::Reduce && std::ranges::all_of(member->operands, is_known);
  });
}

// The gathers from the arrays, unless something else reads them or their next values.
std::optional<graph::Values> sole_readers(const graph::Values& arrays, const Group& update,
                                          const std::vector<Group>& groups, const graph::Values& results) {
  std::unordered_set<const graph::Node*> stale;
  for (const graph::Value& array : arrays) stale.insert(array.get());
  for (const graph::Value& output : update.outputs) stale.insert(output.get());
  const auto is_stale = [&](const graph::Value& value) { return stale.contains(under_views(value)); };
  if (std::ranges::count_if(results, is_stale) != std::ssize(arrays)) return std::nullopt;

  graph::Values lookups;
  for (const Group& group : groups) {
    for (const graph::Value& node : &group == &update ? graph::Values{update.anchor} : group.nodes()) {
      if (std::ranges::none_of(node->operands, is_stale)) continue;
      const bool looks_up = node->op == Op::Gather && node->operands[1]->shape().rank() == 1 &&
                            std::ranges::count(arrays, node->operands[0]) > 0;
      if (!looks_up) return std::nullopt;
      lookups.push_back(node);
    }
  }
  return lookups;
}

}  // namespace

Deferral::Deferral(const graph::Graph& graph, int state, const std::vector<Group>& groups) {
  for (const Group& update : groups) {
    if (!may_update_table(update)) continue;
    const std::optional<graph::Values> arrays = replaced_arrays(graph, state, update);
    if (!arrays || !reads_only_scalars_besides(*arrays, update)) continue;
    std::optional<graph::Values> anchors = sole_readers(*arrays, update, groups, graph.results);
    if (!anchors) continue;
    anchors->push_back(update.anchor);
    std::int64_t used = 0;
    for (const graph::Value& anchor : *anchors) used += anchor->operands[1]->shape()[0];
    if (!DeferredTable::suits(update.anchor->shape(), used)) continue;
    tables_.push_back(std::make_shared<DeferredTable>(*arrays, used));
    for (const graph::Value& anchor : *anchors) table_of_anchor_[anchor->serial] = tables_.back().get();
  }
}

bool Deferral::lower(Lowering& lowering, const Group& group) {
  const auto found = group.anchor ? table_of_anchor_.find(group.anchor->serial) : table_of_anchor_.end();
  if (found == table_of_anchor_.end()) return false;
  if (group.anchor->op == Op::Gather) {
    found->second->lower_lookup(lowering, group);
  } else {
    found->second->lower_update(lowering, group);
  }
  return true;
}

void Deferral::expect_runs(std::int64_t runs) {
  for (const std::shared_ptr<DeferredTable>& table : tables_) table->expect_runs(runs);
}

void Deferral::stop(const Frame& frame) {
  for (const std::shared_ptr<DeferredTable>& table : tables_) table->stop(frame);
}

}  // namespace kerata::backends::cpu
