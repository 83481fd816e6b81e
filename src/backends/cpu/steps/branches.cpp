// The ops that run one body once.

#include "backends/cpu/steps/body_step.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

void run_body_once(const Frame& frame, const BodyStep& step, std::size_t body, std::size_t first_operand) {
  Program& program = step.with_arguments(frame, body, first_operand);
  for (std::size_t i = 0; i < step.results.size(); ++i) program.bind_result(i, frame.at(step.results[i]));
  program.run(frame.workers);
}

void lower_cond(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  StepBuilder step(lowering, "cond");
  const BodyStep branches(step, node);
  step.count_flops(std::ranges::max(branches.bodies, {}, &Program::flops)->flops());
  step.finish([=](const Frame& frame) {
    const std::int32_t index = *frame.at<std::int32_t>(branches.operands[0]);
    run_body_once(frame, branches, std::clamp<std::int64_t>(index, 0, std::ssize(branches.bodies) - 1), 1);
  });
}

void lower_call(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  StepBuilder step(lowering, "call");
  const BodyStep call(step, node);
  step.count_flops(call.bodies[0]->flops());
  step.finish([=](const Frame& frame) { run_body_once(frame, call, 0, 0); });
}

}  // namespace

extern const Kernel kCondKernel{.lower = lower_cond};
extern const Kernel kCallKernel{.lower = lower_call};

}  // namespace kerata::backends::cpu
