#include "backends/cpu/recurrent/planning.h"

#include <map>

#include "backends/cpu/recurrent/recurrence.h"
#include "core/format.h"
#include "graph/ops.h"
#include "graph/rebuild.h"
#include "graph/transform.h"

namespace kerata::backends::cpu {
namespace recurrent {
namespace {

// Only the planner makes the kernels' own forms. Their records have gaps, which would show what the memory held before.
std::optional<Recurrence> as_layers_form(const graph::Node& node) {
  std::optional<Recurrence> r = as_recurrence(node);
  if (r && r->has_records) reject("a recurrent layer must not give or take the records of its steps");
  return r;
}

class Planner {
 public:
  explicit Planner(const graph::Values& roots) {
    const graph::Values order = graph::topological_order(roots);
    count_reads(roots);
    for (const graph::Value& value : order) {
      count_reads(value->operands);
      if (const auto r = as_layers_form(*value); r && r->is_gradient) recording_loops_[loop_of(*value, *r)] = nullptr;
    }
    for (const graph::Value& value : order) {
      const auto is_term = [&](const graph::Value& term) { return is_input_gradient_read_once(*term); };
      if (value->op != graph::Op::Add || !std::ranges::all_of(value->operands, is_term)) continue;
      for (const graph::Value& term : value->operands) sum_with_[term->operands[0].get()] = value.get();
    }
  }

  graph::Values planned(const graph::Value& old, graph::Values operands) {
    if (const auto sum = sums_.find(old.get()); sum != sums_.end()) return {sum->second};
    const graph::Value node = graph::with_operands(old, std::move(operands));
    const std::optional<Recurrence> r = as_layers_form(*node);
    const auto found = r ? recording_loops_.find(loop_of(*old, *r)) : recording_loops_.end();
    if (found == recording_loops_.end()) return {node};
    graph::Value& loop = found->second;
    if (!loop) loop = loop_with_records(*r, *node);
    return r->is_gradient ? gradients_from_records(*old, *node, loop) : graph::results_of(loop);
  }

 private:
  using Loop = std::tuple<graph::Values, int, graph::Sizes>;

  static Loop loop_of(const graph::Node& node, const Recurrence& r) {
    return {{node.operands.begin(), node.operands.begin() + r.loop_operands()},
            r.gates(),
            node.get<graph::CompositeSpec>().options};
  }

  void count_reads(const graph::Values& values) {
    for (const graph::Value& value : values) {
      if (value->op == graph::Op::Result) ++reads_[{value->operands[0].get(), value->get<int>()}];
    }
  }

  bool is_input_gradient_read_once(const graph::Node& value) const {
    if (value.op != graph::Op::Result || value.get<int>() != kInput) return false;
    const std::optional<Recurrence> r = as_layers_form(*value.operands[0]);
    return r && r->is_gradient && r->gives_input_gradient && reads_.at({value.operands[0].get(), kInput}) == 1;
  }

  graph::Values gradients_from_records(const graph::Node& old, const graph::Node& node, const graph::Value& loop) {
    const auto is_read = [&](int result) { return reads_.contains({&old, result}); };
    const graph::Type nothing{DType::Float32, {0}};
    graph::Types results = graph::result_types(node);
    if (!is_read(kInput)) results[kInput] = nothing;
    if (!is_read(kKernel) && !is_read(kRecurrentKernel) && !is_read(kBias)) {
      std::fill(&results[kKernel], &results[kMask], nothing);
    }
    graph::Values operands = joined(node.operands, {graph::results_of(loop).back()});
    graph::Value* sum = sum_with_.contains(&old) ? &sums_[sum_with_.at(&old)] : nullptr;
    if (sum != nullptr && *sum) operands.push_back(*sum);
    graph::Values gradients = graph::results_of(kernel_form(operands, node.get<graph::CompositeSpec>(), results));
    if (sum != nullptr) *sum = gradients[kInput];
    return gradients;
  }

  std::map<std::pair<const graph::Node*, int>, int> reads_;  // Of a node's result.
  // Two gradients of one input, as a Bidirectional layer has, are summed by the later kernel. These are the Add that
  // each is a term of, and what the kernels so far give for that.
  std::map<const graph::Node*, const graph::Node*> sum_with_;
  std::map<const graph::Node*, graph::Value> sums_;
  std::map<Loop, graph::Value> recording_loops_;  // For each loop that has a gradient, once it is made.
};

}  // namespace
}  // namespace recurrent

graph::Values plan_recurrences(const graph::Values& roots, const Settings& settings) {
  const auto is_recurrence = [](const graph::Value& node) { return recurrent::as_recurrence(*node).has_value(); };
  if (std::ranges::none_of(graph::topological_order(roots), is_recurrence)) return roots;
  const graph::Values kept = graph::inline_calls(roots, [&](const graph::Node& node) {
    const auto r = recurrent::as_layers_form(node);
    return !r || beats_scan(*r, settings);
  });
  recurrent::Planner planner(kept);
  return graph::rebuild(kept, {}, std::bind_front(&recurrent::Planner::planned, &planner));
}

}  // namespace kerata::backends::cpu
