// A table that is looked up several times has one scatter for each in its gradient. As one, they need no dense array.

#include <algorithm>

#include "graph/ops.h"

namespace kerata::backends::cpu {
namespace {

// Joining copies the updates, so they must be fewer than the rows.
bool adds_few_rows_to_zeros(const graph::Value& value) {
  return value->op == graph::Op::Scatter && value->get<graph::Combine>() == graph::Combine::Add &&
         graph::splat_value(value->operands[0]) == 0.0 && value->operands[2]->type.bytes() < value->type.bytes();
}

}  // namespace

graph::Value joined_scatters(const graph::Value& node) {
  if (node->op != graph::Op::Add || !std::ranges::all_of(node->operands, adds_few_rows_to_zeros)) return node;
  const graph::Values &first = node->operands[0]->operands, &second = node->operands[1]->operands;
  if (first[1]->shape().rank() != second[1]->shape().rank()) return node;
  const int axis = first[1]->shape().rank() - 1;
  return graph::scatter(first[0], graph::concatenate({first[1], second[1]}, axis),
                        graph::concatenate({first[2], second[2]}, axis), graph::Combine::Add);
}

}  // namespace kerata::backends::cpu
