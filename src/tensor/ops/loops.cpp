#include <algorithm>

#include "core/format.h"
#include "graph/closure.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/bodies.h"
#include "tensor/eager.h"
#include "tensor/trace.h"

namespace kerata {
namespace {

using tensor::Effect;
using ScanBody = std::function<ScanResult(const Tensors& carries, const Tensors& inputs)>;

struct CarryChanged : std::exception {
  CarryChanged(std::size_t place, DType dtype) : place(place), dtype(dtype) {}

  std::size_t place;
  DType dtype;
};

Tensors unless_weak_ones_change(Tensors next, const Tensors& initial) {
  for (std::size_t i = 0; i < next.size(); ++i) {
    const DType from = initial[i].dtype(), to = next[i].dtype();
    if (initial[i].data().number && from != to && is_float(from) <= is_float(to)) throw CarryChanged(i, to);
  }
  return next;
}

// A number takes the type of the carry that it goes into.
Tensors next_carries(Tensors next, const Tensors& carries) {
  if (next.size() != carries.size()) reject("a loop's body takes {} carries, but gave {}", carries.size(), next.size());
  for (std::size_t i = 0; i < next.size(); ++i) {
    if (next[i].data().number && is_float(next[i].dtype()) <= is_float(carries[i].dtype())) {
      next[i] = cast(next[i], carries[i].dtype());
    }
  }
  return next;
}

// A carry that starts as a number takes the type that the body gives it. `trace_loop` is called again if one does.
template <class TraceLoop>
Tensors with_weak_carries(Tensors initial, const TraceLoop& trace_loop) {
  tensor::IndexChecks& checks = tensor::Trace::current()->index_checks;
  const std::size_t earlier_checks = checks.rules.size();
  for (;;) {
    try {
      return trace_loop(initial);
    } catch (const CarryChanged& change) {
      initial[change.place] = cast(initial[change.place], change.dtype);
      checks.rules.resize(earlier_checks);
      checks.faults.resize(earlier_checks);
    }
  }
}

void note_sources(const Tensor& parameter, const graph::Values& sources) {
  tensor::Trace::current()->loop_sources[parameter.data().node] = sources;
}

// The body may fill a carry that starts out blank with the batch's rows.
void note_carries(const Tensors& carries, const graph::Values& operands) {
  const tensor::BatchShare& batch = tensor::Trace::current()->batch;
  if (!batch.valid.defined()) return;
  for (std::size_t i = 0; i < carries.size(); ++i) {
    const bool has_rows = carries[i].rank() > 0 && carries[i].shape()[0] == batch.valid.shape()[0];
    note_sources(carries[i], has_rows && splat_value(operands[i]) ? tensor::nodes_of(batch.columns) : operands);
  }
}

// The effects are the first carries.
Tensors scan_as_typed(const ScanBody& body, const Tensors& initial, const Tensors& inputs, std::int64_t length,
                      bool reverse) {
  const graph::Values first = tensor::nodes_of(initial), rows = tensor::nodes_of(inputs);
  const graph::Serial since = graph::next_serial();
  const Tensors carries = tensor::parameters_like(initial);
  Tensors slices;
  for (const graph::Value& x : rows) {
    slices.push_back(tensor::from_node(graph::parameter({x->dtype(), x->shape().slice(1)})));
    note_sources(slices.back(), {x});
  }
  note_carries(carries, joined(first, rows));
  const auto flat_body = [&] {
    const ScanResult step = body(carries, slices);
    Tensors results = unless_weak_ones_change(next_carries(step.carries, carries), initial);
    results.insert(results.end(), step.outputs.begin(), step.outputs.end());
    return results;
  };
  const auto [results, effects] = tensor::trace_body(flat_body, tensor::Repeats::InALoop, since);

  graph::Values found = joined(values_of(effects, &Effect::before), first);
  if (length == 0) {
    for (std::size_t i = first.size(); i < results.size(); ++i) {
      found.push_back(graph::splat(0, {results[i]->dtype(), Shape{0} + results[i]->shape()}));
    }
  } else {
    const graph::Values own = joined(tensor::nodes_of(carries), tensor::nodes_of(slices));
    const graph::Graph open{joined(values_of(effects, &Effect::start), own),
                            joined(values_of(effects, &Effect::after), results)};
    found = graph::close_scan(found, rows, open, since, length, reverse);
  }
  settle(effects, found, 0);
  return tensor::tensors_of(found);
}

// The last carry says whether to go on, so that the condition may have effects too.
Tensors while_as_typed(const std::function<Tensor(const Tensors&)>& condition,
                       const std::function<Tensors(const Tensors&)>& body, const Tensors& initial) {
  const auto with_verdict = [&](Tensors values) {
    const Tensor verdict = condition(values);
    if (verdict.shape().elements() != 1) reject("a loop's condition must be a scalar, but is {}", verdict.shape());
    values.push_back(reshape(cast(verdict, DType::Bool), {}));
    return values;
  };
  const graph::Values first = tensor::nodes_of(with_verdict(initial));
  const graph::Serial since = graph::next_serial();
  const Tensors carries = tensor::parameters_like(initial);
  note_carries(carries, first);
  const auto step = [&] {
    return with_verdict(unless_weak_ones_change(next_carries(body(carries), carries), initial));
  };
  auto [results, effects] = tensor::trace_body(step, tensor::Repeats::InALoop, since);

  // A bad index is clamped, and could keep the loop going. But replicas that add up values must stay in step.
  for (const Effect& effect : effects) {
    if (!effect.fault || num_replicas() > 1) continue;
    const graph::Value is_good = binary(graph::Op::Equal, effect.after, effect.before);
    results.back() = binary(graph::Op::And, results.back(), is_good);
  }

  const graph::Value goes_on = graph::parameter(first.back()->type);
  const graph::Values parameters =
      joined(joined(tensor::nodes_of(carries), {goes_on}), values_of(effects, &Effect::start));
  const auto [bodies, captured] =
      graph::close({{parameters, {goes_on}}, {parameters, joined(results, values_of(effects, &Effect::after))}}, since,
                   graph::Hoist::Invariants);
  graph::Values found =
      graph::while_loop(joined(joined(first, values_of(effects, &Effect::before)), captured), bodies[0], bodies[1]);
  settle(effects, found, first.size());
  found.pop_back();
  return tensor::tensors_of(found);
}

Tensors traced_scan(const ScanBody& body, const Tensors& initial, const Tensors& inputs, std::int64_t length,
                    bool reverse) {
  return with_weak_carries(initial, [&](const Tensors& x) { return scan_as_typed(body, x, inputs, length, reverse); });
}

Tensors traced_while(const std::function<Tensor(const Tensors&)>& condition,
                     const std::function<Tensors(const Tensors&)>& body, const Tensors& initial) {
  return with_weak_carries(initial, [&](const Tensors& x) { return while_as_typed(condition, body, x); });
}

Tensors followed_by(Tensors tensors, const Tensor& last) {
  tensors.push_back(last);
  return tensors;
}

Tensors all_but_last(Tensors tensors) {
  tensors.pop_back();
  return tensors;
}

Tensor loop_bound(const Tensor& bound, std::string_view name) {
  if (bound.rank() != 0 || !is_integer(bound.dtype()))
    reject("{} must be an integer scalar, but is {}", name, bound.data().type);
  return cast(bound, DType::Int32);
}

}  // namespace

ScanResult scan(const ScanBody& body, const Tensors& initial, const Tensors& inputs, bool reverse) {
  if (inputs.empty()) reject("scan needs an input to loop over; for a plain count, pass arange(n) or use fori_loop");
  const std::int64_t length = inputs[0].shape()[0];
  for (const Tensor& x : inputs) {
    if (x.shape()[0] != length) reject("scan's inputs differ in length: {} and {}", inputs[0].shape(), x.shape());
  }
  const Tensors results = tensor::evaluate([&] { return traced_scan(body, initial, inputs, length, reverse); });
  const auto first_output = results.begin() + std::ssize(initial);
  return {Tensors(results.begin(), first_output), Tensors(first_output, results.end())};
}

Tensors while_loop(const std::function<Tensor(const Tensors&)>& condition,
                   const std::function<Tensors(const Tensors&)>& body, const Tensors& initial,
                   const Tensor& maximum_iterations) {
  if (!maximum_iterations.defined()) return tensor::evaluate([&] { return traced_while(condition, body, initial); });
  return all_but_last(while_loop(
      [&](const Tensors& x) { return cast(condition(all_but_last(x)), DType::Bool) & (x.back() > 0); },
      [&](const Tensors& x) { return followed_by(next_carries(body(all_but_last(x)), all_but_last(x)), x.back() - 1); },
      followed_by(initial, loop_bound(maximum_iterations, "maximum_iterations"))));
}

Tensors fori_loop(const Tensor& lower, const Tensor& upper,
                  const std::function<Tensors(const Tensor& index, const Tensors&)>& body, const Tensors& initial) {
  const auto step = [&](const Tensors& x) {
    return followed_by(next_carries(body(x.back(), all_but_last(x)), all_but_last(x)), x.back() + 1);
  };
  return all_but_last(tensor::evaluate([&] {
    const Tensor first = loop_bound(lower, "lower"), limit = loop_bound(upper, "upper");
    const Tensors start = followed_by(initial, first);
    const std::optional<Array> from = tensor::constant_value(first), to = tensor::constant_value(limit);
    if (!from || !to) return traced_while([&](const Tensors& x) { return x.back() < limit; }, step, start);
    const auto length = static_cast<std::int64_t>(std::max(to->item() - from->item(), 0.0));
    return traced_scan([&](const Tensors& x, const Tensors&) { return ScanResult{step(x)}; }, start, {}, length, false);
  }));
}

Tensors map(const std::function<Tensors(const Tensors&)>& f, const Tensors& inputs) {
  return scan([&](const Tensors&, const Tensors& row) { return ScanResult{{}, f(row)}; }, {}, inputs).outputs;
}

Tensors vectorized_map(const std::function<Tensors(const Tensors&)>& f, const Tensors& inputs) {
  return map(f, inputs);
}

}  // namespace kerata
