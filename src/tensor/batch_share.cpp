#include "tensor/batch_share.h"

#include "core/format.h"
#include "graph/row_mixing.h"
#include "kerata/ops.h"
#include "tensor/trace.h"

namespace kerata::tensor {
namespace {

// The numbers of rows that a part is traced with, to see what it does with them. Primes, which few other sizes equal.
constexpr std::int64_t kSurveyedRows[] = {1009, 1013};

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

// Every replica's share of `x`, one after another. Each adds zeros to the shares of the others.
Tensor all_shares(const Tensor& x) {
  if (num_replicas() == 1) return x;
  const Shape owners = Shape{num_replicas()} + Shape(std::vector<std::int64_t>(x.rank(), 1));
  const Tensor all = all_reduce(where(iota(owners, 0) == replica_id(), x, 0));
  return cast(reshape(all, x.shape().with(0, num_replicas() * x.shape()[0])), x.dtype());
}

// While one lives, what is traced sees no batch, and so many replicas.
class WithoutBatch {
 public:
  WithoutBatch(Trace& trace, int replicas)
      : trace_(trace), batch_(std::exchange(trace.batch, {})), replicas_(std::exchange(trace.replicas, replicas)) {}
  WithoutBatch(const WithoutBatch&) = delete;
  WithoutBatch& operator=(const WithoutBatch&) = delete;
  ~WithoutBatch() {
    trace_.batch = std::move(batch_);
    trace_.replicas = replicas_;
  }

 private:
  Trace& trace_;
  BatchShare batch_;
  int replicas_;
};

// Every replica computes the whole batch, and keeps its own rows of that. The first one alone counts the sums.
RowResults on_real_rows(Trace& trace, const RowPart& part, Tensors inputs, const Tensor& valid) {
  const std::int64_t share = valid.shape()[0], rows = trace.batch.rows;
  const auto real_rows = [&](const Tensor& x) { return slice(all_shares(x), 0, 0, rows); };
  inputs = change_rows(std::move(inputs), share, real_rows);
  const Tensor real = real_rows(valid);
  RowResults results = [&] {
    const WithoutBatch alone(trace, 1);
    return part(inputs, real);
  }();
  if (trace.replicas == 1 && rows == share) return results;

  for (const Tensor& result : results.per_row) {
    if (has_rows(result, rows)) continue;
    reject("expected an output with a row for each of the batch's {}, found the shape {}", rows, result.shape());
  }
  const Tensor own = minimum(replica_id() * share + arange(share), rows - 1);
  results.per_row = change_rows(results.per_row, rows, [&](const Tensor& x) { return take_unchecked(x, own); });
  for (Tensor& term : results.sums) term = where(replica_id() == 0, term, 0);
  return results;
}

}  // namespace

Tensor valid_flags_of(const Tensor& x) {
  const Trace* trace = Trace::current();
  if (trace == nullptr || !trace->batch.valid.defined()) return {};
  return has_rows(x, trace->batch.valid.shape()[0]) ? trace->batch.valid : Tensor();
}

bool looks_across_rows(const RowPart& part, const Tensors& inputs) {
  try {
    return graph::mixes_rows(survey(part, inputs, kSurveyedRows[0]), survey(part, inputs, kSurveyedRows[1]));
  } catch (const InputError&) {
    return true;  // It takes only some numbers of rows. If it takes none, tracing it on the real ones says why.
  }
}

RowResults over_batch(const RowPart& part, const Tensors& inputs, const Tensor& valid) {
  if (!valid_flags_of(inputs.front()).defined()) return part(inputs, valid);
  Trace& trace = *Trace::current();
  if (looks_across_rows(part, inputs)) {
    trace.needs_row_count = true;
    return on_real_rows(trace, part, inputs, valid);
  }
  const WithoutBatch inside(trace, trace.replicas);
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
