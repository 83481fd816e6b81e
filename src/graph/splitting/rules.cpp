#include "graph/splitting/rules.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/axes.h"
#include "graph/definition.h"
#include "graph/transform.h"

namespace kerata::graph::splitting {
namespace {

Types results_as_types(const Node& node) {
  return has_trait(node.op, kSeveralResults) ? result_types(node) : Types{node.type};
}

// A reshape keeps the distance in memory from one row to the next.
std::optional<Layout> reshaped(const Layout& layout, const Shape& from, const Shape& to) {
  if (from.elements() == 0) return std::nullopt;
  const std::int64_t distance = layout.run * from.slice(layout.axis + 1).elements();
  for (int axis = 0; axis < to.rank(); ++axis) {
    const std::int64_t place = to.slice(axis + 1).elements();
    if (distance % place != 0) continue;
    const Layout found{Layout::Split, axis, layout.rows, distance / place};
    if (to[axis] % found.period() == 0) return found;
  }
  return std::nullopt;
}

// The axis of a product's operand that is summed over, and the other one of its matrices.
int summed_axis(const Node& product, std::size_t operand) {
  const auto [lhs_turned, rhs_turned] = product.get<DotSpec>();
  return product.shape().rank() - ((operand == 0 ? lhs_turned : !rhs_turned) ? 2 : 1);
}
int kept_axis(const Node& product, std::size_t operand) {
  return 2 * product.shape().rank() - 3 - summed_axis(product, operand);
}

// The axis that the indices of a gather or a scatter count along. Those before it are the batch's.
int indexed_axis(const Node& node) { return node.operands[1]->shape().rank() - 1; }

// Whether a move keeps the periods of the split axis in one piece, as the joining of two views of a batch does.
bool moves_whole_periods(const Node& node, const Layout& result) {
  const auto is_whole = [&](std::int64_t places) { return places % result.period() == 0; };
  const int axis = result.axis;
  if (!std::ranges::all_of(node.operands, [&](const Value& x) { return is_whole(x->shape()[axis]); })) return false;
  if (const auto* part = std::get_if<SliceSpec>(&node.attributes)) {
    return part->stride[axis] == 1 && is_whole(part->start[axis]);
  }
  const auto* padding = std::get_if<PadSpec>(&node.attributes);
  return padding == nullptr || (padding->interior[axis] == 0 && is_whole(padding->low[axis]));
}

// Whether each replica can run the iterations of its own rows. Padding might keep a While from ending.
bool maps_rows(const Node& loop, const Layout& result) {
  return result.axis == 0 && loop.get<ScanSpec>().carries == 0 && !may_never_end(loop);
}

bool keeps_parts_apart(const Node& node, const Layout& result) {
  switch (node.op) {
    case Op::Iota:
    case Op::Gather: return true;
    case Op::Slice:
    case Op::Pad:
    case Op::Concatenate: return moves_whole_periods(node, result);
    case Op::DynamicSlice: return node.operands[0]->shape()[result.axis] == node.shape()[result.axis];
    case Op::Scan: return maps_rows(node, result);
    default: break;
  }
  const auto is_independent_along = definition_of(node.op).is_independent_along;
  return is_independent_along != nullptr && is_independent_along(node, result.axis);
}

// For a node that keeps the parts apart. Empty if they are no parts of the operand.
std::optional<Layout> operand_layout(const Node& node, std::size_t operand, const Layout& result) {
  const int axis = result.axis;
  const auto split_if = [&](bool has_the_axis) { return has_the_axis ? result : Layout{}; };
  switch (node.op) {
    KERATA_ELEMENTWISE_OPS(KERATA_CASE)
    case Op::Reverse:
    case Op::Slice:
    case Op::Pad:
    case Op::Concatenate:
    case Op::Sort:
    case Op::Cumulate:
    case Op::ReduceWindow:
    case Op::MaxPoolGrad: return result;
    case Op::Conv:
    case Op::ConvInputGrad:
    case Op::DynamicSlice: return split_if(operand == 0);
    case Op::DynamicUpdateSlice: return split_if(operand < 2);
    case Op::Gather: return split_if(operand == 0 ? axis != indexed_axis(node) : axis <= indexed_axis(node));
    case Op::Scatter: return split_if(operand != 1 || axis < indexed_axis(node));
    case Op::Scan: return split_if(std::cmp_less(operand, node.get<ScanSpec>().inputs));
    case Op::Reshape: return reshaped(result, node.shape(), node.operands[0]->shape());
    case Op::Transpose: return result.along(node.get<Axes>()[axis]);
    case Op::Reduce: return result.along(other_axes(node.operands[0]->shape(), node.get<ReduceSpec>().axes)[axis]);
    case Op::Broadcast: {
      const auto& axes = node.get<Axes>();
      const auto found = std::ranges::find(axes, axis);
      return found == axes.end() ? Layout{} : result.along(static_cast<int>(found - axes.begin()));
    }
    case Op::Dot: {
      const int place_in_matrix = axis - (node.shape().rank() - 2);
      if (place_in_matrix < 0) return result;
      return std::cmp_equal(place_in_matrix, operand) ? result.along(kept_axis(node, operand)) : Layout{};
    }
    default: return std::nullopt;
  }
}

std::optional<Way> way_over_rows(const Node& node, std::size_t operand, const Layout& given) {
  constexpr Layout kTerm{Layout::Term};
  if (node.op == Op::Reduce && std::ranges::count(node.get<ReduceSpec>().axes, given.axis) > 0) {
    return Way{{given}, {node.get<ReduceSpec>().reduction == Reduction::Sum ? kTerm : Layout{}}};
  }
  if (node.op == Op::Dot && given.axis == summed_axis(node, operand)) {
    return Way{{given.along(summed_axis(node, 0)), given.along(summed_axis(node, 1))}, {kTerm}};
  }
  if (node.op == Op::ConvKernelGrad && given.axis == 0) return Way{{given, given}, {kTerm}};
  if (node.op == Op::Scatter && node.get<Combine>() == Combine::Add && operand > 0 &&
      given.axis == indexed_axis(node)) {
    return Way{{kTerm, given, given}, {kTerm}};
  }
  return std::nullopt;
}

}  // namespace

Way whole_way(const Node& node) { return {Layouts(node.operands.size()), Layouts(results_as_types(node).size())}; }

std::optional<Way> way_to(const Node& node, const Layout& result) {
  if (!keeps_parts_apart(node, result)) return std::nullopt;
  Way way = whole_way(node);
  std::ranges::fill(way.results, result);
  for (std::size_t i = 0; i < way.operands.size(); ++i) {
    const std::optional<Layout> layout = operand_layout(node, i, result);
    if (!layout) return std::nullopt;
    way.operands[i] = *layout;
  }
  return way;
}

std::optional<Way> way_from(const Node& node, std::size_t operand, const Layout& given) {
  if (node.op == Op::Reshape) {
    const std::optional<Layout> result = reshaped(given, node.operands[0]->shape(), node.shape());
    return result ? way_to(node, *result) : std::nullopt;
  }
  const Shape shape = results_as_types(node).front().shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] % given.period() != 0) continue;
    if (std::optional<Way> way = way_to(node, given.along(axis)); way && way->operands[operand] == given) return way;
  }
  return way_over_rows(node, operand, given);
}

bool passes_terms(const Node& node) {
  constexpr std::array kLinear{Op::Add, Op::Subtract, Op::Negate, Op::Reshape, Op::Transpose, Op::Pad, Op::Concatenate};
  return std::ranges::count(kLinear, node.op) > 0;
}

}  // namespace kerata::graph::splitting
