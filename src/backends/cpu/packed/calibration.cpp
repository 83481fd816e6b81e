#include "backends/cpu/packed/calibration.h"
#include <cmath>
#include <numeric>
#include "backends/cpu/compiler/view.h"
#include "backends/cpu/cpu_backend.h"
#include "core/format.h"
#include "graph/identity.h"
#include "graph/ops.h"
#include "graph/transform.h"

namespace kerata::backends::cpu::packed {
namespace {

using graph::Op;

// A shallow sum costs less than quantizing its terms, and a very deep one could overflow.
bool gains_by_int8(const graph::Node& node) {
  constexpr std::int64_t kLeastDepth = 32, kMostDepth = 1 << 17, kFewFilters = 4;
  if (node.op != Op::Dot && node.op != Op::Conv && node.op != Op::ConvInputGrad) return false;
  const graph::Node& weights = *without_reshapes(node.operands[1]);
  if (!graph::is_large_constant(weights) || node.type.bytes() == 0) return false;
  const int rank = node.shape().rank();
  const bool is_packed = node.op == Op::Dot
                             ? rank == 2 && !node.get<graph::DotSpec>().transpose_lhs
                             : rank <= 4 && node.get<graph::ConvSpec>().groups == 1 && node.shape()[-1] > kFewFilters;
  const std::int64_t depth = weights.shape().elements() / node.shape()[-1];
  return is_packed && depth >= kLeastDepth && depth <= kMostDepth;
}

}  // namespace

Store::Ranges calibrate(const graph::Graph& graph, const Arrays& samples) {
  graph::Graph extremes{graph.parameters, {}};
  Store::Ranges ranges;
  std::vector<Store::Range*> found;
  for (const graph::Value& node : graph::topological_order(graph.results)) {
    if (!gains_by_int8(*node)) continue;
    const auto& weights = without_reshapes(node->operands[1])->get<Array>();
    if (!std::ranges::all_of(weights.values(), [](float weight) { return std::isfinite(weight); }))
      reject("the weights of shape {} are not all finite", weights.shape());
    found.push_back(&ranges[weights.bytes().data()]);
    Axes axes(node->shape().rank());
    std::iota(axes.begin(), axes.end(), 0);
    for (const graph::Reduction reduction : {graph::Reduction::Min, graph::Reduction::Max})
      extremes.results.push_back(graph::reduce(node->operands[0], reduction, axes));
  }
  const std::shared_ptr<Backend> host = make_cpu_backend();
  const std::unique_ptr<Executable> program = host->compile(graph::simplify(extremes), {.frozen = true});
  for (std::int64_t row = 0; row < samples.front().rows(); ++row) {
    backends::Buffers arguments;
    for (const Array& input : samples) arguments.push_back(host->upload(input.slice(row, row + 1), 0));
    const backends::Buffers results = program->run_to_end({arguments}).front();
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto value = static_cast<float>(host->read(results[i]).item());
      if (!std::isfinite(value)) reject("row {} of the samples makes a layer's input {}", row, value);
      Store::Range& range = *found[i / 2];
      range = {std::min(range.least, value), std::max(range.most, value)};
    }
  }
  return ranges;
}

}  // namespace kerata::backends::cpu::packed
