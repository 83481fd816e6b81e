#include "backends/pjrt/loop_forms.h"

#include <algorithm>

#include "backends/pjrt/mlir_writer.h"
#include "graph/ops.h"
#include "graph/transform.h"

namespace kerata::backends::pjrt {
namespace {

using graph::Value;
using graph::Values;

Values parameters_like(Values values) {
  for (Value& value : values) value = graph::parameter(value->type);
  return values;
}

Value count_of(std::int64_t number) { return graph::splat(static_cast<double>(number), kCounterType); }

Values start_of_row(const Value& rows, const Value& row) {
  Values starts(rows->shape().rank(), count_of(0));
  starts[0] = row;
  return starts;
}

}  // namespace

graph::Graph slice_of_while(const graph::Node& loop) {
  const graph::Graph &condition = *loop.bodies[0], &body = *loop.bodies[1];
  const auto with_counts = [&](Values operands, const Value& done, const Value& most) {
    operands.insert(operands.begin() + std::ssize(body.results), {done, most});
    return operands;
  };
  const Value done = graph::parameter(kCounterType), most = graph::parameter(kCounterType);
  const Value goes_on = binary(graph::Op::And, binary(graph::Op::Less, done, most), condition.results[0]);
  const graph::Graph bounded{with_counts(condition.parameters, done, most), {goes_on}};
  const graph::Graph counting{with_counts(body.parameters, done, most), joined(body.results, {done + count_of(1)})};

  const Values operands = parameters_like(loop.operands);
  const Value limit = graph::parameter(kCounterType);
  return {joined(operands, {limit}),
          while_loop(with_counts(operands, count_of(0), limit), std::make_shared<graph::Graph>(bounded),
                     std::make_shared<graph::Graph>(counting))};
}

ScanSteps steps_of_scan(const graph::Node& scan) {
  const auto& spec = scan.get<graph::ScanSpec>();
  const graph::Types results = result_types(scan);
  Values arguments = parameters_like(scan.operands);
  const Values carries(arguments.begin(), arguments.begin() + spec.carries);
  graph::Graph start{carries, joined({count_of(0)}, carries)};
  for (std::size_t i = spec.carries; i < results.size(); ++i) start.results.push_back(splat(0, results[i]));

  const Values state = parameters_like(start.results);
  graph::Graph step{joined(state, {arguments.begin() + spec.carries, arguments.end()}), {state[0] + count_of(1)}};
  const Value row = spec.reverse ? count_of(spec.length - 1) - state[0] : state[0];
  std::copy_n(state.begin() + 1, spec.carries, arguments.begin());
  for (int i = spec.carries; i < spec.carries + spec.inputs; ++i) {
    const Value rows = arguments[i];
    const Value one = dynamic_slice(rows, start_of_row(rows, row), rows->shape().with(0, 1));
    arguments[i] = reshape(one, rows->shape().slice(1));
  }
  Values next = inline_call(*scan.bodies[0], arguments);
  for (std::size_t i = spec.carries; i < next.size(); ++i) {
    const Value& rows = state[1 + i];
    next[i] = dynamic_update_slice(rows, reshape(next[i], rows->shape().with(0, 1)), start_of_row(rows, row));
  }
  step.results = joined(step.results, next);
  return {std::move(start), std::move(step)};
}

}  // namespace kerata::backends::pjrt
