// Zeros around a convolution's input become its own padding, which takes no pass over memory. So does the slice that is
// their gradient.

#include <algorithm>
#include <optional>

#include "backends/cpu/rewrites/whole_graph.h"
#include "graph/node_map.h"
#include "graph/ops.h"
#include "graph/rebuild.h"

namespace kerata::backends::cpu {
namespace {

// `low` and `high` have a number for each axis. Margins that hold a whole window are no usual padding, and stay.
std::optional<graph::ConvSpec> with_margins(graph::ConvSpec spec, const Shape& kernel, const graph::Sizes& low,
                                            const graph::Sizes& high) {
  if (low.front() + high.front() + low.back() + high.back() > 0) return std::nullopt;
  for (int axis = 0; axis < std::ssize(spec.stride); ++axis) {
    spec.pad_low[axis] += low[axis + 1];
    spec.pad_high[axis] += high[axis + 1];
    if (std::max(spec.pad_low[axis], spec.pad_high[axis]) > (kernel[axis] - 1) * spec.dilation[axis])
      return std::nullopt;
  }
  return spec;
}

graph::Value fold_pad_before(const graph::Value& node) {
  const graph::Value& padded = node->operands[0];
  const auto& [low, high, interior] = padded->get<graph::PadSpec>();
  if (std::ranges::max(interior) > 0) return node;
  const Shape& kernel = node->op == graph::Op::Conv ? node->operands[1]->shape() : node->shape();
  const auto spec = with_margins(node->get<graph::ConvSpec>(), kernel, low, high);
  return spec ? graph::make(node->op, {padded->operands[0], node->operands[1]}, *spec, node->type) : node;
}

graph::Value fold_slice_after(const graph::Value& node) {
  const graph::Value& whole = node->operands[0];
  const auto& [start, limit, stride] = node->get<graph::SliceSpec>();
  if (std::ranges::max(stride) > 1) return node;
  graph::Sizes high = whole->shape().sizes();
  for (std::size_t axis = 0; axis < high.size(); ++axis) high[axis] -= limit[axis];
  const auto spec = with_margins(whole->get<graph::ConvSpec>(), whole->operands[1]->shape(), start, high);
  return spec ? graph::make(whole->op, whole->operands, *spec, node->type) : node;
}

}  // namespace

// Another reader would keep the whole gradient, which would then be computed twice.
graph::Values with_slices_as_padding(const graph::Values& results) {
  const auto cuts_input_gradient = [](const graph::Value& node) {
    return node->op == graph::Op::Slice && node->operands[0]->op == graph::Op::ConvInputGrad;
  };
  const graph::Values order = graph::topological_order(results);
  if (std::ranges::none_of(order, cuts_input_gradient)) return results;
  graph::NodeMap<int> reads;
  for (const graph::Value& result : results) ++reads[*result];
  for (const graph::Value& node : order) {
    for (const graph::Value& operand : node->operands) ++reads[*operand];
  }
  return graph::rebuild(results, {}, [&](const graph::Value& old, graph::Values operands) -> graph::Values {
    const graph::Value node = graph::with_operands(old, std::move(operands));
    return {cuts_input_gradient(old) && reads[*old->operands[0]] == 1 ? fold_slice_after(node) : node};
  });
}

graph::Value fold_padding(const graph::Value& node) {
  using graph::Op;
  const bool reads_input = node->op == Op::Conv || node->op == Op::ConvKernelGrad;
  return reads_input && node->operands[0]->op == Op::Pad ? fold_pad_before(node) : node;
}

}  // namespace kerata::backends::cpu
