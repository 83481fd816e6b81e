#include "graph/definitions/rules.h"

namespace kerata::graph::definitions {

constexpr Definition kParameter{
    .name = "parameter",
    .traits = kSource,
    .type = [](const Node& node) { return node.type; },
};

constexpr Definition kConstant{
    .name = "constant",
    .traits = kSource,
    .fields = fields_of<Array>,
    .type = [](const Node& node) -> Type {
      const auto& array = node.get<Array>();
      if (!array.defined()) reject("the array is undefined: it was never given a shape or values");
      return {array.dtype(), array.shape()};
    },
};

constexpr Definition kIota{
    .name = "iota",
    .traits = kSource,
    .fields = fields_of<int>,
    .type = [](const Node& node) -> Type {
      if (computed_as(node.dtype()) != node.dtype()) reject("iota cannot count in {}", node.dtype());
      expect_ascending_axes(node, {node.get<int>()}, node.shape());
      return node.type;
    },
};

constexpr Definition kReplicaId{
    .name = "replica_id",
    .traits = kSource,
    .type = [](const Node&) -> Type { return {DType::UInt32, {}}; },
};

}  // namespace kerata::graph::definitions
