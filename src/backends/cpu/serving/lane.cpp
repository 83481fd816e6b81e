#include "backends/cpu/serving/lane.h"
#include "backends/cpu/runtime/denormals.h"
#include "core/format.h"
#include "core/memory.h"

namespace kerata::backends::cpu {
namespace {

graph::Types rows_of(std::span<const graph::Value> values, std::int64_t rows) {
  graph::Types types;
  for (const graph::Value& value : values) {
    const Shape& shape = value->shape();
    if (shape.rank() == 0 || shape[0] != rows) reject("expected an output of {} row(s), found {}", rows, shape);
    types.push_back({value->dtype(), shape.slice(1)});
  }
  return types;
}

}  // namespace

Lane::Compiled Lane::compile(std::span<const std::int64_t> sizes, std::int64_t rows, int threads) {
  const graph::Graph graph = graphs_.make(rows, sizes);
  const Settings settings{.threads = threads, .precision = graphs_.precision, .packed = graphs_.packed};
  Compiled compiled{{sizes.begin(), sizes.end()}, rows, threads, Program(graph, 0, settings)};
  compiled.input_rows = rows_of(graph.parameters, rows);
  compiled.output_rows = rows_of(std::span(graph.results).subspan(graphs_.check_report ? 1 : 0), rows);
  for (const graph::Types* types : {&compiled.input_rows, &compiled.output_rows}) {
    for (const graph::Type& type : *types) compiled.row_bytes.push_back(type.bytes());
  }
  if (graphs_.check_report) compiled.report.resize(divide_up(graph.results.front()->type.bytes(), 4));
  if (rows == 1 && threads == 1) {
    compiled.costs = costs_of_row(graph);
  } else if (compiled.output_rows != program(sizes, 1).output_rows) {
    reject("the shape of an output's row depends on the number of rows");
  }
  return compiled;
}

Lane::Compiled& Lane::program(std::span<const std::int64_t> sizes, std::int64_t rows, int threads) {
  constexpr std::size_t kLeastKept = 4;
  const auto kept = std::ranges::find_if(programs_, [&](const Compiled& each) {
    return each.rows == rows && each.threads == threads && std::ranges::equal(each.sizes, sizes);
  });
  if (kept != programs_.end()) {
    programs_.splice(programs_.begin(), programs_, kept);
    return *kept;
  }
  Compiled compiled = compile(sizes, rows, threads);
  const Program& program = compiled.program;
  const std::int64_t bytes =
      round_up(program.arena_bytes(), kCacheLine) + threads * static_cast<std::int64_t>(program.scratch_bytes());
  if (bytes > memory_bytes_ || !memory_) {
    memory_ = allocate(bytes);
    memory_bytes_ = bytes;
    ++blocks_;
  }
  if (programs_.size() >= std::max(most_programs_, kLeastKept)) programs_.pop_back();
  return programs_.emplace_front(std::move(compiled));
}

void Lane::run(Compiled& compiled, const RowArrays& arrays, std::int64_t first, ThreadPool* pool) {
  Program& program = compiled.program;
  if (std::exchange(compiled.memory, blocks_) != blocks_) program.bind_arena(memory_.get());
  const std::size_t inputs = arrays.inputs.size(), reports = graphs_.check_report ? 1 : 0;
  if (reports > 0) program.bind_result(0, reinterpret_cast<std::byte*>(compiled.report.data()));
  for (std::size_t i = 0; i < inputs; ++i) program.bind_parameter(i, arrays.inputs[i] + first * compiled.row_bytes[i]);
  for (std::size_t i = 0; i < arrays.outputs.size(); ++i)
    program.bind_result(reports + i, arrays.outputs[i] + first * compiled.row_bytes[inputs + i]);
  {
    const FlushDenormals flush;
    program.run({.pool = pool != nullptr ? pool : &caller_alone_,
                 .scratch = memory_.get() + round_up(program.arena_bytes(), kCacheLine),
                 .scratch_bytes = program.scratch_bytes()});
  }
  if (reports > 0) graphs_.check_report(compiled.report);
}

}  // namespace kerata::backends::cpu
