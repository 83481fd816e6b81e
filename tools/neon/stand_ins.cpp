// What the Neon build has in place of libraries built for Arm.

#include <hwy/targets.h>

#include <algorithm>

#include "backends/cpu/steps/steps.h"
#include "graph/ops.h"
#include "support/reference_evaluator.h"

// The kernels are compiled for one instruction set, so Highway has none to choose.
std::int64_t hwy::SupportedTargets() { return HWY_STATIC_TARGET; }
void hwy::SetSupportedTargetsForTest(std::int64_t /*targets*/) {}

static_assert(HWY_STATIC_TARGET == HWY_NEON);

namespace kerata::backends::cpu {

bool has_matrix_unit() { return false; }

// The reference evaluator computes what oneDNN would, so the tests check only the kernels around it.
void lower_with_onednn(Lowering& lowering, const graph::Value& node) {
  StepBuilder step(lowering, *node);
  const std::array places{step.read(node->operands[0]), step.read(node->operands[1])};
  const Place out = step.write(node);
  const graph::Values operands{graph::parameter(node->operands[0]->type), graph::parameter(node->operands[1]->type)};
  const graph::Graph alone{operands, {graph::with_operands(node, operands)}};
  step.finish([=](const Frame& frame) {
    Arrays arguments;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const graph::Type& type = alone.parameters[i]->type;
      Array& argument = arguments.emplace_back(Array::uninitialized(type.shape, type.dtype));
      std::copy_n(frame.at(places[i]), type.bytes(), argument.mutable_bytes().data());
    }
    std::ranges::copy(test::evaluate_reference(alone, arguments)[0].bytes(), frame.at(out));
  });
}

extern const Kernel kOneDnnKernel{
    .lower = [](Lowering& lowering, const Group& group) { lower_with_onednn(lowering, group.anchor); }};

}  // namespace kerata::backends::cpu
