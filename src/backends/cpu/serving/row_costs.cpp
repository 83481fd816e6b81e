#include "backends/cpu/serving/row_costs.h"
#include "backends/cpu/compiler/view.h"
#include "backends/cpu/recurrent/recurrence.h"

namespace kerata::backends::cpu {
namespace {

using graph::Op;

// All in cycles.
struct Tally {
  explicit Tally(const graph::Graph& graph) {
    constexpr double kOfStep = 300, kMultiplyAdds = 24, kBytesFromCache = 32, kOfTimeStep = 150;
    for (const graph::Value& node : graph::topological_order(graph.results)) {
      if (has_trait(node->op, graph::kSource) || is_view(*node)) continue;
      const auto bytes = static_cast<double>(node->type.bytes());
      of_call += graph::is_elementwise(node->op) ? 0 : kOfStep;
      of_row += bytes / kBytesFromCache;
      if (!graph::is_elementwise(node->op)) value_bytes.push_back(bytes);
      if (has_trait(node->op, graph::kProduct) && without_reshapes(node->operands[1])->op == Op::Constant) {
        const auto weights = static_cast<double>(node->operands[1]->shape().elements());
        weight_bytes += 4 * weights;
        of_row += weights * static_cast<double>(node->shape().with(-1, 1).elements()) / kMultiplyAdds;
      }
      // A loop reads its weights at each step.
      if (const auto loop = recurrent::as_recurrence(*node)) {
        of_call +=
            static_cast<double>(loop->steps) * (kOfTimeStep + 4 * static_cast<double>(loop->work()) / kBytesFromCache);
        of_row += static_cast<double>(loop->steps * loop->work()) / kMultiplyAdds;
      } else if (node->op == Op::Scan) {
        const auto& spec = node->get<graph::ScanSpec>();
        double fixed = 0;
        for (const graph::Value& operand : std::span(node->operands).subspan(spec.carries + spec.inputs))
          fixed += static_cast<double>(operand->type.bytes());
        of_call += static_cast<double>(spec.length) * (kOfStep + fixed / kBytesFromCache);
      }
    }
  }

  // What a row costs beside its arithmetic.
  double overhead(double rows) const {
    constexpr double kSharedCacheBytes = 16 << 20, kFromMemory = 1.0 / 12, kFromCache = 1.0 / 48;
    double cycles = (of_call + weight_bytes * (weight_bytes > kSharedCacheBytes ? kFromMemory : kFromCache)) / rows;
    for (const double bytes : value_bytes) {
      if (rows * bytes > kCachedBytes / 2.0)
        cycles += bytes * (rows * bytes > kSharedCacheBytes / 2 ? kFromMemory : kFromCache);
    }
    return cycles;
  }

  double of_call = 0, of_row = 0, weight_bytes = 0;
  std::vector<double> value_bytes;
};

}  // namespace

RowCosts costs_of_row(const graph::Graph& graph) {
  constexpr std::int64_t kMostRows = 1 << 16;
  constexpr double kWorthMore = 0.01, kLeastSharedCycles = 20'000;
  const Tally tally(graph);
  RowCosts costs{.least_shared_rows = 1 + static_cast<std::int64_t>(kLeastSharedCycles / (1 + tally.of_row))};
  double least = tally.overhead(1);
  for (std::int64_t rows = 2; rows <= kMostRows; rows *= 2) {
    const double overhead = tally.overhead(static_cast<double>(rows));
    if (overhead > least - kWorthMore * tally.of_row) continue;
    least = overhead;
    costs.best_rows = rows;
  }
  return costs;
}

}  // namespace kerata::backends::cpu
