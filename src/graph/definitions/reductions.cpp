#include "core/axes.h"
#include "graph/definitions/rules.h"

namespace kerata::graph::definitions {
namespace {

// `x`, moved `distance` places in the direction of a cumulation, or against it, with `fill` in the places left open.
Value shifted(const Value& x, int axis, std::int64_t distance, bool backwards, double fill) {
  const std::int64_t size = x->shape()[axis];
  distance = std::min(distance, size);
  const Value gap = splat(fill, {x->dtype(), x->shape().with(axis, distance)});
  return backwards ? concatenate({slice_along(x, axis, distance, size), gap}, axis)
                   : concatenate({gap, slice_along(x, axis, 0, size - distance)}, axis);
}

// The product of the elements before each, or after it.
Value product_of_earlier(const Value& x, int axis, bool reverse) {
  return cumulate(shifted(x, axis, 1, reverse, 1), {Reduction::Product, axis, reverse});
}

// With no division, so that zeros and products that underflow do no harm.
Value product_gradient(const Value& x, const Value& g, Axes axes) {
  if (axes.empty()) return g;
  const int axis = axes.back();
  axes.pop_back();
  const Value inner = product_gradient(reduce(x, Reduction::Product, {axis}), g, axes);
  const Value others = product_of_earlier(x, axis, false) * product_of_earlier(x, axis, true);
  return broadcast(inner, x->shape(), other_axes(x->shape(), {axis})) * others;
}

// Solves later[i] = g[i] + x[i + 1] * later[i + 1], doubling the reach of each element until it has all the rest.
Value cumulative_product_gradient(const Value& x, Value later, int axis, bool reverse) {
  Value factor = shifted(x, axis, 1, !reverse, 0);
  for (std::int64_t reach = 1; reach < x->shape()[axis]; reach *= 2) {
    later = later + factor * shifted(later, axis, reach, !reverse, 0);
    factor = factor * shifted(factor, axis, reach, !reverse, 0);
  }
  return product_of_earlier(x, axis, reverse) * later;
}

}  // namespace

constexpr Definition kReduce{
    .name = "reduce",
    .operands = 1,
    .fields = fields_of<ReduceSpec>,
    .type = [](const Node& node) -> Type {
      const Value& x = node.operands[0];
      const auto& [reduction, axes] = node.get<ReduceSpec>();
      if (reduction > Reduction::Product) reject("there is no such reduction");
      expect_numbers(node, x);
      expect_ascending_axes(node, axes, x->shape());
      Sizes kept;
      for (const int axis : other_axes(x->shape(), axes)) kept.push_back(x->shape()[axis]);
      return {x->dtype(), Shape(kept)};
    },
    .gradient = [](const Value& y, const Value& g, std::size_t) -> Value {
      const Value& x = y->operands[0];
      const auto& [reduction, axes] = y->get<ReduceSpec>();
      if (reduction == Reduction::Product) return product_gradient(x, g, axes);
      const Axes kept = other_axes(x->shape(), axes);
      if (reduction == Reduction::Sum) return broadcast(g, x->shape(), kept);
      const Value is_extreme = count_of(equal(x, broadcast(y, x->shape(), kept)));
      return is_extreme * broadcast(g / reduce(is_extreme, Reduction::Sum, axes), x->shape(), kept);
    },
    .is_independent_along = along_any_axis,
};

constexpr Definition kCumulate{
    .name = "cumulate",
    .operands = 1,
    .fields = fields_of<CumulateSpec>,
    .type = [](const Node& node) -> Type {
      const auto& spec = node.get<CumulateSpec>();
      if (spec.reduction != Reduction::Sum && spec.reduction != Reduction::Product) {
        reject("cumulate takes a sum or a product");
      }
      expect_numbers(node, node.operands[0]);
      expect_ascending_axes(node, {spec.axis}, operand_shape(node));
      return node.operands[0]->type;
    },
    .gradient = [](const Value& y, const Value& g, std::size_t) -> Value {
      const auto& [reduction, axis, reverse] = y->get<CumulateSpec>();
      return reduction == Reduction::Sum ? cumulate(g, {reduction, axis, !reverse})
                                         : cumulative_product_gradient(y->operands[0], g, axis, reverse);
    },
    .is_independent_along = [](const Node& node, int axis) { return axis != node.get<CumulateSpec>().axis; },
};

}  // namespace kerata::graph::definitions
