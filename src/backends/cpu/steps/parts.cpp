#include "backends/collectives.h"
#include "backends/cpu/steps/steps.h"
#include "core/format.h"

namespace kerata::backends::cpu {

// ReduceScatter and AllGather. The step waits for the other ranks.
extern const Kernel kPartsKernel{.lower = [](Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  Collectives* collectives = lowering.settings().collectives;
  const int replicas = collectives != nullptr ? collectives->size() : 1;
  if (node->get<int>() != replicas) reject("the graph is not sharded for {} replica(s)", replicas);
  if (collectives == nullptr) return lowering.alias(node, node->operands[0]);
  StepBuilder step(lowering, *node);
  const Place from = step.read(node->operands[0]), to = step.write(node);
  const auto read = static_cast<std::size_t>(node->operands[0]->type.bytes());
  const auto written = static_cast<std::size_t>(node->type.bytes());
  step.finish([=, gathers = node->op == graph::Op::AllGather](const Frame& frame) {
    if (gathers) return collectives->gather({frame.at(from), read}, {frame.at(to), written});
    collectives->scatter_sum({frame.at(from), read}, {frame.at(to), written});
  });
}};

}  // namespace kerata::backends::cpu
