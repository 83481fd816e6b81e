#include "tensor/batch_share.h"

#include <algorithm>
#include <unordered_set>

#include "core/format.h"
#include "core/scoped_value.h"
#include "graph/row_mixing.h"
#include "kerata/ops.h"
#include "tensor/ops/gathers.h"
#include "tensor/trace.h"

namespace kerata::tensor {
namespace {

// The numbers of rows that a part is traced with, to see what it does with them. Code may ask whether there are few,
// or whether they divide into groups, so the first is compared with a small number and one with many divisors.
constexpr std::int64_t kPrimeRows = 11, kOtherRows[] = {2, 20160};

bool has_rows(const Tensor& x, std::int64_t rows) { return x.defined() && x.rank() > 0 && x.shape()[0] == rows; }

// `change` applied to each tensor that has so many rows, and to its mask and its logits.
Tensors change_rows(Tensors tensors, std::int64_t rows, const std::function<Tensor(const Tensor&)>& change) {
  const auto changed = [&](const Tensor& x) { return has_rows(x, rows) ? change(x.with_mask({}).with_logits({})) : x; };
  for (Tensor& x : tensors) {
    if (!has_rows(x, rows)) continue;
    const Tensor mask = changed(x.mask()), logits = changed(x.logits());
    x = changed(x).with_mask(mask).with_logits(logits, x.link());
  }
  return tensors;
}

graph::BatchGraph survey(const RowPart& part, const Tensors& inputs, std::int64_t rows) {
  Trace trace(2);
  graph::BatchGraph found{.rows = rows};
  const Tensors stand_ins = change_rows(inputs, inputs.front().shape()[0], [&](const Tensor& x) {
    const Tensor stand_in = trace.add_argument({x.dtype(), x.shape().with(0, rows)});
    found.inputs.push_back(trace.node(stand_in));
    return stand_in;
  });
  trace.surveyed_rows = trace.add_argument({DType::Bool, {rows}});
  found.valid = trace.node(trace.surveyed_rows);

  const RowResults results = part(stand_ins, trace.surveyed_rows);
  for (const Tensor& result : results.per_row) {
    for (const Tensor& x : {result, result.mask()}) {
      if (x.defined()) found.per_row.push_back(trace.node(x));
    }
  }
  for (const Tensor& term : results.sums) found.sums.push_back(trace.node(term));
  found.shared = trace.assigned_values();
  return found;
}

// While one lives, what is traced sees no batch, and so many replicas.
class WithoutBatch {
 public:
  WithoutBatch(Trace& trace, int replicas) : batch_(trace.batch, {}), replicas_(trace.replicas, replicas) {}

 private:
  ScopedValue<BatchShare> batch_;
  ScopedValue<int> replicas_;
};

// Every replica computes the whole batch, and keeps its own rows of that. The first one alone counts the sums.
RowResults on_real_rows(Trace& trace, const RowPart& part, Tensors inputs, const Tensor& valid) {
  const std::int64_t share = valid.shape()[0], rows = trace.batch.rows;
  const auto real_rows = [&](const Tensor& x) { return slice(all_shares(x), 0, 0, rows); };
  inputs = change_rows(std::move(inputs), share, real_rows);
  const Tensor real = real_rows(valid);
  RowResults results = [&] {
    const ScopedValue replicated(trace.is_replicated, trace.replicas > 1);
    const WithoutBatch alone(trace, 1);
    return part(inputs, real);
  }();
  if (trace.replicas == 1 && rows == share) return results;

  for (const Tensor& result : results.per_row) {
    if (has_rows(result, rows)) continue;
    reject("expected an output with a row for each of the batch's {}, found the shape {}", rows, result.shape());
  }
  const Tensor own = minimum(replica_id() * share + arange(share), rows - 1);
  results.per_row = change_rows(results.per_row, rows, [&](const Tensor& x) { return take_clamped(x, own); });
  for (Tensor& term : results.sums) term = where(replica_id() == 0, term, 0);
  return results;
}

// A variable, or a sum over the replicas, has no rows whatever went into it.
bool comes_from_batch(Trace& trace, const Tensors& inputs) {
  std::unordered_set<graph::Value> columns;
  for (const Tensor& column : trace.batch.columns) columns.insert(trace.node(column));
  const graph::Values assigned = trace.assigned_values();
  std::unordered_set<graph::Value> seen(assigned.begin(), assigned.end());
  graph::Values pending;
  for (const Tensor& x : inputs) {
    if (x.defined() && x.data().node) pending.push_back(x.data().node);
  }
  while (!pending.empty()) {
    const graph::Value value = std::move(pending.back());
    pending.pop_back();
    if (columns.contains(value)) return true;
    if (value->op == graph::Op::AllReduce || !seen.insert(value).second) continue;
    const auto looped = trace.loop_sources.find(value);
    const graph::Values& sources = looped == trace.loop_sources.end() ? value->operands : looped->second;
    pending.insert(pending.end(), sources.begin(), sources.end());
  }
  return false;
}

RowResults over_share(Trace& trace, const RowPart& part, Tensors inputs, const Tensor& own_valid) {
  inputs.push_back(own_valid);
  const RowPart with_both_flags = [&](Tensors x, const Tensor& real) {
    const Tensor own = x.back();
    x.pop_back();
    if (!own.defined()) return part(x, real);
    return part(x, own & reshape(real, real.shape() + Shape(std::vector<std::int64_t>(own.rank() - 1, 1))));
  };
  const Tensor real = trace.batch.valid;
  if (looks_across_rows(with_both_flags, inputs)) {
    trace.needs_row_count = true;
    return on_real_rows(trace, with_both_flags, inputs, real);
  }
  const WithoutBatch inside(trace, trace.replicas);
  return with_both_flags(inputs, real);
}

// For inputs that a step has made of its share, with another number of rows.
void refuse_if_padding_shows(Trace& trace, const RowPart& part, const Tensors& inputs, bool has_own_flags) {
  const bool mixes = looks_across_rows(part, inputs);
  const auto without_flags = [&](const Tensors& x, const Tensor& /*valid*/) { return part(x, {}); };
  if (!mixes && (has_own_flags || !looks_across_rows(without_flags, inputs))) return;
  trace.needs_row_count = true;
  const std::int64_t share = trace.batch.valid.shape()[0];
  if (!(mixes && trace.replicas > 1) && trace.batch.rows == share * trace.replicas) return;
  const std::string cause =
      fmt::format("the step looks across the rows of a tensor of shape {}, {}", inputs.front().shape(),
                  share == 0 ? "and takes batches that differ" : "into which it has regrouped its share");
  if (mixes && trace.replicas > 1)
    reject("{}, so each replica would see only its own; regroup them inside a layer or the loss", cause);
  reject(
      "{}, so the padding among them is unknown; pass `valid` flags for them, or use drop_remainder and a batch size "
      "that the replicas divide",
      cause);
}

}  // namespace

// Each replica adds zeros to the shares of the others.
Tensor all_shares(const Tensor& x) {
  if (num_replicas() == 1) return x;
  const Shape owners = Shape{num_replicas()} + Shape(std::vector<std::int64_t>(x.rank(), 1));
  const Tensor all = all_reduce(where(iota(owners, 0) == replica_id(), x, 0));
  return cast(reshape(all, x.shape().with(0, num_replicas() * x.shape()[0])), x.dtype());
}

bool looks_across_rows(const RowPart& part, const Tensors& inputs) {
  try {
    const graph::BatchGraph first = survey(part, inputs, kPrimeRows);
    return std::ranges::any_of(kOtherRows,
                               [&](auto rows) { return graph::mixes_rows(first, survey(part, inputs, rows)); });
  } catch (const InputError&) {
    return true;  // It takes only some numbers of rows. If it takes none, tracing it on the real ones says why.
  }
}

RowResults over_batch(const RowPart& part, const Tensors& inputs, const Tensor& valid) {
  Trace* trace = Trace::current();
  if (trace == nullptr || !trace->batch.valid.defined() || !comes_from_batch(*trace, inputs))
    return part(inputs, valid);
  if (has_rows(inputs.front(), trace->batch.valid.shape()[0])) return over_share(*trace, part, inputs, valid);
  refuse_if_padding_shows(*trace, part, inputs, valid.defined());
  const WithoutBatch inside(*trace, trace->replicas);
  return part(inputs, valid);
}

// A survey gets, in place of the result, a plain expression that depends on the rows in the same way.
Tensor row_by_row(const Tensor& result, const Tensors& inputs) {
  const Trace* trace = Trace::current();
  if (trace == nullptr || !trace->surveyed_rows.defined()) return result;
  const std::int64_t rows = trace->surveyed_rows.shape()[0];
  if (result.rank() == 0 || result.shape()[0] % rows != 0) return result;
  Tensor each_row = 1 + trace->surveyed_rows;
  for (const Tensor& x : inputs) {
    const bool is_per_row = x.rank() > 0 && x.shape()[0] % rows == 0;
    each_row = each_row + (is_per_row ? sum(reshape(x, {rows, -1}), 1) : sum(x));
  }
  const Tensor spread = broadcast_to(expand_dims(each_row, 1), {rows, result.shape().elements() / rows});
  return cast(reshape(spread, result.shape()), result.dtype());
}

}  // namespace kerata::tensor
