#include "tensor/frozen_function.h"

#include <bit>
#include <unordered_map>

#include "backends/cpu/row_function.h"
#include "core/format.h"
#include "graph/transform.h"
#include "tensor/trace.h"

namespace kerata::tensor {
namespace {

std::vector<graph::Type> with_rows(std::vector<graph::Type> types, std::int64_t rows) {
  for (graph::Type& type : types) type.shape = Shape{rows} + type.shape;
  return types;
}

std::vector<graph::Type> row_types(const graph::Values& results, std::int64_t rows) {
  std::vector<graph::Type> types;
  for (const graph::Value& result : results) {
    const Shape& shape = result->shape();
    if (shape.rank() == 0 || shape[0] != rows) reject("expected an output of {} row(s), found {}", rows, shape);
    types.push_back({result->dtype(), shape.slice(1)});
  }
  return types;
}

}  // namespace

FrozenFunction::FrozenFunction(const std::function<Tensors(const Tensors&)>& body,
                               const std::vector<graph::Type>& input_rows, const Options& options) {
  // One value a variable, for all sizes. An array that is shared is copied before anyone writes to it.
  std::unordered_map<const Variable::State*, Array> values;
  std::vector<backends::cpu::SizedGraph> graphs;
  for (std::uint64_t size = options.most_rows; size > 0; size = std::bit_floor(size - 1)) {
    const auto rows = static_cast<std::int64_t>(size);
    const TracedFunction traced = trace(body, with_rows(input_rows, rows));
    if (!traced.assigned.empty()) {
      reject("it changes its variable \"{}\" as it predicts, as a layer does that is called with training=true",
             traced.assigned.front().name());
    }
    const std::vector<graph::Type> outputs = row_types(traced.graph.results, rows);
    if (!graphs.empty() && outputs != output_rows_)
      reject("the shape of an output's row depends on the number of rows");
    output_rows_ = outputs;

    Arrays fixed;
    for (const Variable& variable : traced.read) {
      Array& value = values[&variable.state()];
      if (!value.defined()) value = variable.state().stored().to_array();
      fixed.push_back(value);
    }
    for (const Tensor& captured : traced.captured) fixed.push_back(captured.to_array());
    graphs.push_back({rows, graph::simplify(traced.graph), std::move(fixed)});
  }
  function_ = std::make_shared<backends::cpu::RowFunction>(std::move(graphs), options.precision, options.callers);
}

void FrozenFunction::run(std::int64_t rows, std::span<const std::byte* const> inputs,
                         std::span<std::byte* const> outputs) const {
  function_->run(rows, inputs, outputs);
}

}  // namespace kerata::tensor
