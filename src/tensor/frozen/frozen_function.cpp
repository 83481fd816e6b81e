#include "tensor/frozen/frozen_function.h"
#include <map>
#include "backends/cpu/packed/calibration.h"
#include "backends/cpu/packed/packed_layers.h"
#include "core/format.h"
#include "graph/ops.h"
#include "graph/transform.h"

namespace kerata::tensor {
namespace {

namespace cpu = backends::cpu;

graph::Types with_rows(graph::Types types, std::int64_t rows) {
  for (graph::Type& type : types) type.shape = Shape{rows} + type.shape;
  return types;
}

// Rows that are independent can be computed in any groups, so a few sizes serve all. Others must stay in the batches
// that Model::predict would make of them.
cpu::RowOptions row_options(const FrozenFunction::Options& options, bool mixes_rows) {
  constexpr std::int64_t kMostSizes = 256;
  if (mixes_rows && options.most_rows > kMostSizes) {
    reject("it looks across the rows of a batch, so each number of rows is compiled, and batch_size must be at most {}",
           kMostSizes);
  }
  return {options.most_rows, options.callers, options.threads, 0, mixes_rows};
}

// Adds the function's rules to `all`, and makes its report count among those.
void renumber_report(Inference& traced, std::vector<IndexRule>& all) {
  const graph::Type type{DType::Float32, {1, kReportSize}};
  graph::Values& results = traced.graph.results;
  if (traced.index_rules.empty()) {
    results.insert(results.begin(), graph::splat(0, type));
  } else if (!all.empty()) {
    const graph::Value is_fault = graph::binary(graph::Op::Less, graph::splat(0, type), results[0]);
    const graph::Value earlier = graph::constant(Array(type.shape, {static_cast<float>(all.size()), 0}));
    results[0] = graph::select(is_fault, results[0] + earlier, results[0]);
  }
  all.insert(all.end(), traced.index_rules.begin(), traced.index_rules.end());
}

std::function<void(std::span<const float>)> checker_of(std::vector<IndexRule> rules) {
  if (rules.empty()) return nullptr;
  return [rules = std::move(rules)](std::span<const float> report) { throw_if_reported(report, rules); };
}

}  // namespace

FrozenFunction::FrozenFunction(const TensorFunction& body, const graph::Types& input_rows, const Options& options)
    : graphs_{.precision = options.precision, .packed = cpu::store_for(options.precision)},
      options_(row_options(options, mixes_rows(body, with_rows(input_rows, 1)))) {
  Snapshot snapshot;
  std::map<std::int64_t, Inference> traces;
  for (const std::int64_t rows : row_counts(options_))
    traces[rows] = trace_inference(body, with_rows(input_rows, rows), snapshot);

  // A check that the graph itself settles is left out, so the rules may differ with the number of rows.
  std::vector<IndexRule> all_rules;
  graph::Freezer freezer = make_freezer();
  const bool checks = std::ranges::any_of(traces, [](const auto& each) { return !each.second.index_rules.empty(); });
  auto graphs = std::make_shared<std::map<std::int64_t, graph::Graph>>();
  for (auto& [rows, traced] : traces) {
    if (checks) renumber_report(traced, all_rules);
    (*graphs)[rows] = graph::simplify(freezer.freeze(traced.graph));
  }
  graphs_.make = [graphs](std::int64_t rows, std::span<const std::int64_t>) { return graphs->at(rows); };
  graphs_.check_report = checker_of(std::move(all_rules));
  function_ = std::make_shared<cpu::RowFunction>(graphs_, options_);
}

FrozenFunction::FrozenFunction(OpenFunction function, const Options& options)
    : graphs_{.check_report = checker_of(function.index_rules),
              .precision = options.precision,
              .packed = cpu::store_for(options.precision)},
      options_(row_options(options, function.mixes_rows)) {
  if (function.most.size() > 1) options_.most_programs = options.most_programs;
  options_.most_rows = std::min(options_.most_rows, function.most[0]);
  graphs_.make = [open = std::make_shared<const graph::OpenGraph>(std::move(function.graph))](
                     std::int64_t rows, std::span<const std::int64_t> others) {
    graph::Sizes sizes{rows};
    sizes.insert(sizes.end(), others.begin(), others.end());
    return graph::simplify(graph::instantiate(*open, sizes).graph);
  };
  function_ = std::make_shared<cpu::RowFunction>(graphs_, options_);
}

FrozenFunction FrozenFunction::in_int8(const Arrays& samples, std::span<const std::int64_t> sizes) const {
  cpu::packed::Store::Ranges ranges = cpu::packed::calibrate(graphs_.make(1, sizes), samples);
  FrozenFunction quantized = *this;
  quantized.int8_layers_ = ranges.size();
  quantized.graphs_.packed = std::make_shared<cpu::packed::Store>(std::move(ranges));
  quantized.function_ = std::make_shared<cpu::RowFunction>(quantized.graphs_, options_);
  return quantized;
}

}  // namespace kerata::tensor
