// The ops that move elements to places that the data decides.

#include <numeric>

#include "graph/definitions/rules.h"

namespace kerata::graph::definitions {
namespace {

Values starts_of(const Node& node, int arrays) { return {node.operands.begin() + arrays, node.operands.end()}; }

void expect_part_fits(const Node& node, int arrays, const Shape& part) {
  const Shape& whole = operand_shape(node);
  expect_rank(node, whole, node.operands.size() - arrays);
  expect_rank(node, whole, part.rank());
  for (int axis = 0; axis < part.rank(); ++axis) {
    expect_type(node, node.operands[arrays + axis], {DType::Int32, {}});
    if (part[axis] > whole[axis]) reject("{}: {} does not fit in {}", to_string(node.op), part, whole);
  }
}

// The axis of a gather's or a scatter's table that its indices count along.
int indexed_axis(const Node& node) { return operand_shape(node, 1).rank() - 1; }

Type gathered_type(const Node& node) {
  const Shape &table = operand_shape(node), &indices = operand_shape(node, 1);
  const int axis = indexed_axis(node);
  expect_dtype(node, node.operands[1], {DType::Int32});
  if (axis < 0 || axis >= table.rank() || table.slice(0, axis) != indices.slice(0, axis)) {
    reject("{}: indices of shape {} do not fit a table of shape {}", to_string(node.op), indices, table);
  }
  if (table[axis] < 1) reject("{} needs a table with at least one row", to_string(node.op));
  return {node.operands[0]->dtype(), table.with(axis, indices[axis])};
}

bool along_other_axes(const Node& node, int axis) { return axis != indexed_axis(node); }

// Whether each update is the last of those to its row.
Value is_last_update(const Value& y) {
  const Value& indices = y->operands[1];
  const Value places = iota(indices->type, -1);
  const Value none = splat(-1, {DType::Int32, y->shape().slice(0, indices->shape().rank())});
  const Value is_last = equal(gather(scatter(none, indices, places, Combine::Max), indices), places);
  Axes leading(indices->shape().rank());
  std::iota(leading.begin(), leading.end(), 0);
  return broadcast(is_last, operand_shape(*y, 2), leading);
}

// All that tie for the extreme share its gradient.
Value extreme_scatter_gradient(const Value& y, const Value& g, bool of_table) {
  const Value& indices = y->operands[1];
  const Value table_wins = equal(y->operands[0], y), update_wins = equal(y->operands[2], gather(y, indices));
  const Value share = g / scatter(count_of(table_wins), indices, count_of(update_wins), Combine::Add);
  return of_table ? kept_where(table_wins, share) : kept_where(update_wins, gather(share, indices));
}

// An update's is the product of the other factors. Zeros are counted, since they cannot be divided out.
Value product_scatter_gradient(const Value& y, const Value& g, bool of_table) {
  const Value &indices = y->operands[1], &updates = y->operands[2];
  if (of_table) return scatter(g, indices, updates, Combine::Multiply);
  const Value is_zero = equal(updates, like(updates, 0));
  const Value factors = select(is_zero, like(updates, 1), updates);
  const Value zeros_in_row = gather(scatter(like(y, 0), indices, count_of(is_zero), Combine::Add), indices);
  const Value others = gather(g * scatter(y->operands[0], indices, factors, Combine::Multiply), indices) / factors;
  return kept_where(equal(zeros_in_row, count_of(is_zero)), others);
}

}  // namespace

constexpr Definition kDynamicSlice{
    .name = "dynamic_slice",
    .operands = {1, Count::kAny},
    .type = [](const Node& node) -> Type {
      expect_part_fits(node, 1, node.shape());
      return {node.operands[0]->dtype(), node.shape()};
    },
    .gradient = [](const Value& y, const Value& g, std::size_t) -> Value {
      return dynamic_update_slice(zero_gradient(y->operands[0]), g, starts_of(*y, 1));
    },
    .is_independent_along = along_any_axis,
};

constexpr Definition kDynamicUpdateSlice{
    .name = "dynamic_update_slice",
    .operands = {2, Count::kAny},
    .type = [](const Node& node) -> Type {
      expect_dtype(node, node.operands[1], {node.operands[0]->dtype()});
      expect_part_fits(node, 2, operand_shape(node, 1));
      return node.operands[0]->type;
    },
    .gradient = [](const Value& y, const Value& g, std::size_t operand) -> Value {
      return operand == 0 ? dynamic_update_slice(g, zero_gradient(y->operands[1]), starts_of(*y, 2))
                          : dynamic_slice(g, starts_of(*y, 2), operand_shape(*y, 1));
    },
    .is_independent_along = [](const Node& node,
                               int axis) { return operand_shape(node, 1)[axis] == node.shape()[axis]; },
};

constexpr Definition kGather{
    .name = "gather",
    .operands = 2,
    .type = gathered_type,
    .gradient = [](const Value& y, const Value& g, std::size_t) -> Value {
      return scatter(zero_gradient(y->operands[0]), y->operands[1], g, Combine::Add);
    },
    .is_independent_along = along_other_axes,
};

constexpr Definition kScatter{
    .name = "scatter",
    .operands = 3,
    .fields = fields_of<Combine>,
    .type = [](const Node& node) -> Type {
      if (node.get<Combine>() > Combine::Set) reject("there is no such way to scatter");
      if (node.get<Combine>() != Combine::Set) expect_numbers(node, node.operands[0]);
      expect_type(node, node.operands[2], gathered_type(node));
      return node.operands[0]->type;
    },
    .gradient = [](const Value& y, const Value& g, std::size_t operand) -> Value {
      const Value& indices = y->operands[1];
      const bool of_table = operand == 0;
      switch (y->get<Combine>()) {
        case Combine::Add: return of_table ? g : gather(g, indices);
        case Combine::Max:
        case Combine::Min: return extreme_scatter_gradient(y, g, of_table);
        case Combine::Multiply: return product_scatter_gradient(y, g, of_table);
        case Combine::Set: break;
      }
      return of_table ? scatter(g, indices, zero_gradient(y->operands[2]), Combine::Set)
                      : kept_where(is_last_update(y), gather(g, indices));
    },
    .is_independent_along = along_other_axes,
};

constexpr Definition kSort{
    .name = "sort",
    .traits = kSeveralResults,
    .operands = 1,
    .types = [](const Node& node) -> Types {
      const Value& x = node.operands[0];
      expect_numbers(node, x);
      if (x->shape()[-1] > INT32_MAX) reject("cannot sort more than {} elements, found {}", INT32_MAX, x->shape()[-1]);
      return {x->type, {DType::Int32, x->shape()}};
    },
    .gradients = [](const Value& node, const Values& result_gradients, const Wanted&) -> Values {
      const Value& g = result_gradients[0];
      return {g->shape().elements() == 0 ? g : scatter(like(g, 0), results_of(node)[1], g, Combine::Add)};
    },
    .is_independent_along = [](const Node& node, int axis) { return axis != operand_shape(node).rank() - 1; },
};

}  // namespace kerata::graph::definitions
