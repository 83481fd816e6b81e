#include "tensor/whole_batch.h"
#include "graph/transform.h"
#include "kerata/ops.h"
#include "tensor/ops/gathers.h"
#include "tensor/split_program.h"
#include "tensor/tensor_data.h"
#include "tensor/trace.h"

namespace kerata::tensor {
namespace {

// A short batch lies on the first replicas, and the split program wants it spread over all.
Tensor evenly_spread(const Tensor& column, std::int64_t rows) {
  const std::int64_t share = graph::share_of(rows, num_replicas());
  if (share == column.shape()[0]) return column;
  return take_clamped(all_shares(column), replica_id() * share + arange(share));
}

// Makes the faults that the body has reported those of the trace around it.
void pass_on(const Tensor& report, const std::vector<IndexRule>& rules, IndexChecks& checks) {
  const Tensor flat = reshape(report, {kReportSize});
  const Tensor number = squeeze(slice(flat, 0, 0, 1), 0), value = squeeze(slice(flat, 0, 1, 2), 0);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    checks.rules.push_back(rules[i]);
    checks.faults.push_back(where(number == i + 1, value, kNoFault));
  }
}

}  // namespace

WholeBatchResults on_whole_batch(const std::function<Tensors(const Tensors&)>& body, const BatchShare& batch) {
  Trace& outer = *Trace::current();
  outer.batch.rows = batch.rows;
  outer.needs_row_count = true;
  std::vector<graph::Type> types;
  for (const Tensor& column : batch.columns) types.push_back({column.dtype(), column.shape().with(0, batch.rows)});
  const TracedFunction whole = trace(body, types);

  WholeBatchResults results{.variables = whole.assigned};
  results.variables.insert(results.variables.end(), whole.read.begin(), whole.read.end());
  graph::Values operands;
  for (const Variable& variable : results.variables) operands.push_back(outer.node(variable.value()));
  for (const Tensor& constant : whole.captured) operands.push_back(outer.node(constant));
  for (const Tensor& column : batch.columns) operands.push_back(outer.node(evenly_spread(column, batch.rows)));
  const graph::Values values = graph::inline_call(
      outer.replicas == 1 ? whole.graph : replica_graph(whole, graph::BatchAxes(types.size(), 0), outer.replicas),
      operands);

  std::size_t assigned = whole.assigned.size();
  for (std::size_t i = assigned; i < values.size(); ++i) results.outputs.push_back(from_node(values[i]));
  if (!whole.index_rules.empty()) {
    --assigned;
    pass_on(from_node(values[assigned]), whole.index_rules, outer.index_checks);
    results.variables.erase(results.variables.begin() + assigned);
  }
  for (std::size_t i = 0; i < assigned; ++i) outer.assign(whole.assigned[i], values[i]);
  return results;
}

}  // namespace kerata::tensor
