#include "backends/cpu/steps/expression.h"
#include "backends/cpu/steps/steps.h"
#include "core/format.h"

namespace kerata::backends::cpu {

void lower_elementwise(Lowering& lowering, const Group& group) {
  const graph::Node& last = group.outputs.empty() ? *group.column_sums.front()->operands[0] : *group.outputs.front();
  StepBuilder step(lowering, group.elementwise.empty() ? fmt::format("copy {}", last.shape())
                                                       : fmt::format("{} ops to {} {}", group.elementwise.size(),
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

}  // namespace kerata::backends::cpu
