#include "graph/definitions/rules.h"

namespace kerata::graph::definitions {

constexpr Definition kDot{
    .name = "dot",
    .traits = kProduct,
    .operands = 2,
    .fields = fields_of<DotSpec>,
    .type = [](const Node& node) -> Type {
      for (const Value& operand : node.operands) expect_dtype(node, operand, {DType::Float32});
      const auto [lhs_turned, rhs_turned] = node.get<DotSpec>();
      const Shape &a = operand_shape(node), &b = operand_shape(node, 1);
      if (a.rank() < 2 || a.rank() > 3 || a.rank() != b.rank() || a.slice(0, -2) != b.slice(0, -2) ||
          a[lhs_turned ? -2 : -1] != b[rhs_turned ? -1 : -2]) {
        reject("cannot multiply matrices of shapes {} and {}", a, b);
      }
      return {DType::Float32, a.slice(0, -2) + Shape{a[lhs_turned ? -1 : -2], b[rhs_turned ? -2 : -1]}};
    },
    .gradient = [](const Value& y, const Value& g, std::size_t operand) -> Value {
      const auto [lhs_turned, rhs_turned] = y->get<DotSpec>();
      const Value &lhs = y->operands[0], &rhs = y->operands[1];
      if (operand == 0) return lhs_turned ? dot(rhs, g, {rhs_turned, true}) : dot(g, rhs, {false, !rhs_turned});
      return rhs_turned ? dot(g, lhs, {true, lhs_turned}) : dot(lhs, g, {!lhs_turned, false});
    },
    .is_independent_along = along_any_axis,
};

}  // namespace kerata::graph::definitions
