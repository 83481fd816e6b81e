#include "backends/cpu/steps/expression.h"
#include "backends/cpu/steps/steps.h"
#include "core/format.h"

namespace kerata::backends::cpu {

void lower_elementwise(Lowering& lowering, const Group& group) {
  const graph::Node& output = *group.outputs.front();
  const bool only_sums =
      !graph::is_elementwise(output.op) && std::ranges::count(group.members, group.outputs.front()) > 0;
  const graph::Node& last = only_sums ? *output.operands[0] : output;
  StepBuilder step(lowering, group.members.empty() ? fmt::format("copy {}", last.shape())
                                                   : fmt::format("{} ops to {} {}", group.members.size(),
                                                                 to_string(last.op), last.shape()));
  step.finish([expression = Expression(step, group), count = last.shape().elements()](const Frame& frame) {
    // Simple operations run on a vector of elements at once.
    const std::int64_t cost = divide_up(expression.cost(), 4);
    expression.for_each_range(frame, count, cost, Expression::kBlock,
                              [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte*) {
                                evaluator.run(begin, end - begin);
                              });
  });
}

extern const Kernel kElementwiseKernel{.lower = lower_elementwise};

}  // namespace kerata::backends::cpu
