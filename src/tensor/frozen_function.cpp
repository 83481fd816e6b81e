#include "tensor/frozen_function.h"

#include <bit>
#include <unordered_map>

#include "backends/cpu/row_function.h"
#include "core/format.h"
#include "graph/ops.h"
#include "graph/transform.h"
#include "tensor/trace.h"

namespace kerata::tensor {
namespace {

std::vector<graph::Type> with_rows(std::vector<graph::Type> types, std::int64_t rows) {
  for (graph::Type& type : types) type.shape = Shape{rows} + type.shape;
  return types;
}

std::vector<graph::Type> row_types(std::span<const graph::Value> results, std::int64_t rows) {
  std::vector<graph::Type> types;
  for (const graph::Value& result : results) {
    const Shape& shape = result->shape();
    if (shape.rank() == 0 || shape[0] != rows) reject("expected an output of {} row(s), found {}", rows, shape);
    types.push_back({result->dtype(), shape.slice(1)});
  }
  return types;
}

// Rows that are independent can be computed in any groups, so a few sizes serve all. Others must stay in the batches
// that Model::predict would make of them.
std::vector<std::int64_t> sizes_to_compile(const std::function<Tensors(const Tensors&)>& body,
                                           const std::vector<graph::Type>& input_rows, std::int64_t most_rows) {
  constexpr std::int64_t kMostSizes = 256;
  Tensors inputs;
  for (const graph::Type& type : with_rows(input_rows, 1)) inputs.push_back(from_node(graph::parameter(type)));
  const bool mixes = looks_across_rows([&](const Tensors& x, const Tensor&) { return RowResults{body(x)}; }, inputs);
  if (mixes && most_rows > kMostSizes) {
    reject("it looks across the rows of a batch, so each number of rows is compiled, and batch_size must be at most {}",
           kMostSizes);
  }
  std::vector<std::int64_t> sizes;
  for (std::uint64_t size = most_rows; size > 0; size = mixes ? size - 1 : std::bit_floor(size - 1)) {
    sizes.push_back(static_cast<std::int64_t>(size));
  }
  return sizes;
}

}  // namespace

FrozenFunction::FrozenFunction(const std::function<Tensors(const Tensors&)>& body,
                               const std::vector<graph::Type>& input_rows, const Options& options) {
  // One value a variable, for all sizes. An array that is shared is copied before anyone writes to it.
  std::unordered_map<const Variable::State*, Array> values;
  std::vector<backends::cpu::SizedGraph> graphs;
  for (const std::int64_t rows : sizes_to_compile(body, input_rows, options.most_rows)) {
    const TracedFunction traced = trace(body, with_rows(input_rows, rows));
    const std::size_t reports = traced.index_rules.empty() ? 0 : 1;
    if (traced.assigned.size() > reports) {
      reject("it changes its variable \"{}\" as it predicts, as a layer does that is called with training=true",
             traced.assigned.front().name());
    }
    const std::vector<graph::Type> outputs = row_types(std::span(traced.graph.results).subspan(reports), rows);
    if (!graphs.empty() && outputs != output_rows_)
      reject("the shape of an output's row depends on the number of rows");
    output_rows_ = outputs;

    Arrays fixed(reports, Array::zeros({1, kReportSize}));
    for (const Variable& variable : traced.read) {
      Array& value = values[&variable.state()];
      if (!value.defined()) value = variable.state().stored().to_array();
      fixed.push_back(value);
    }
    for (const Tensor& captured : traced.captured) fixed.push_back(captured.to_array());
    graphs.push_back({rows, graph::simplify(traced.graph), std::move(fixed)});
    if (reports == 0) continue;
    graphs.back().check_report = [rules = traced.index_rules](auto report) { throw_if_reported(report, rules); };
  }
  function_ = std::make_shared<backends::cpu::RowFunction>(std::move(graphs), options.precision, options.callers);
}

void FrozenFunction::run(std::int64_t rows, std::span<const std::byte* const> inputs,
                         std::span<std::byte* const> outputs) const {
  function_->run(rows, inputs, outputs);
}

}  // namespace kerata::tensor
