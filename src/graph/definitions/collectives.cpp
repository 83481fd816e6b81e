#include "graph/definitions/rules.h"

namespace kerata::graph::definitions {
namespace {

// The size of the operand's one axis.
std::int64_t flat_size(const Node& node) {
  if (operand_shape(node).rank() != 1 || node.get<int>() < 1) {
    reject("{} takes one axis and 1 replica or more, found {} and {}", to_string(node.op), operand_shape(node),
           node.get<int>());
  }
  return operand_shape(node)[0];
}

}  // namespace

constexpr Definition kAllReduce{
    .name = "all_reduce",
    .traits = kCollective,
    .operands = 1,
    .type = [](const Node& node) -> Type {
      expect_numbers(node, node.operands[0]);
      return node.operands[0]->type;
    },
    .gradient = [](const Value&, const Value& g, std::size_t) { return all_reduce(g); },
};

constexpr Definition kReduceScatter{
    .name = "reduce_scatter",
    .traits = kCollective,
    .operands = 1,
    .fields = fields_of<int>,
    .type = [](const Node& node) -> Type {
      const std::int64_t size = flat_size(node), replicas = node.get<int>();
      if (node.operands[0]->dtype() != DType::Float32 || size % replicas != 0) {
        reject("reduce_scatter cannot deal {} to {} replicas", node.operands[0]->type, replicas);
      }
      return {DType::Float32, {size / replicas}};
    },
    .gradient = [](const Value& y, const Value& g, std::size_t) { return all_gather(g, y->get<int>()); },
};

constexpr Definition kAllGather{
    .name = "all_gather",
    .traits = kCollective,
    .operands = 1,
    .fields = fields_of<int>,
    .type = [](const Node& node) -> Type {
      return {node.operands[0]->dtype(), {Shape{flat_size(node), node.get<int>()}.elements()}};
    },
    .gradient = [](const Value& y, const Value& g, std::size_t) { return reduce_scatter(g, y->get<int>()); },
};

}  // namespace kerata::graph::definitions
