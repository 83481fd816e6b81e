#include "backends/cpu/steps/body_step.h"

#include <cstring>

namespace kerata::backends::cpu {

BodyStep::BodyStep(StepBuilder& step, const graph::Value& node, std::size_t carries,
                   std::optional<std::size_t> first_fixed) {
  Settings settings = step.lowering().settings();
  settings.fixed.clear();
  for (std::size_t i = 0; i < node->operands.size(); ++i) {
    operands.push_back(i < carries ? step.read_in_order(node->operands[i]) : step.read(node->operands[i]));
    if (first_fixed && i >= *first_fixed) settings.fixed.push_back(static_cast<Slot>(i));
  }
  std::vector<Slot> slots;
  for (const graph::Type& type : graph::result_types(*node)) {
    results.push_back(step.write_bytes(type.bytes()));
    slots.push_back(results.back().slot);
  }
  step.lowering().define_results(node, std::move(slots));
  for (std::size_t i = 0; i < carries; ++i) {
    carry_bytes.push_back(node->operands[i]->type.bytes());
    step.allow_overwrite(results[i], operands[i]);
  }

  std::int64_t arena_bytes = 0;
  std::size_t scratch_bytes = 0;
  for (const graph::Body& body : node->bodies) {
    const bool is_last = bodies.size() + 1 == node->bodies.size();
    bodies.push_back(std::make_shared<Program>(*body, is_last ? static_cast<int>(carries) : 0, settings));
    arena_bytes = std::max(arena_bytes, bodies.back()->arena_bytes());
    scratch_bytes = std::max(scratch_bytes, bodies.back()->scratch_bytes());
  }
  arena = step.write_bytes(arena_bytes);
  step.reserve_scratch(static_cast<std::int64_t>(scratch_bytes));
}

void BodyStep::start_carries(const Frame& frame) const {
  for (std::size_t i = 0; i < carry_bytes.size(); ++i) {
    if (carry_bytes[i] == 0 || frame.at(results[i]) == frame.at(operands[i])) continue;
    std::memcpy(frame.at(results[i]), frame.at(operands[i]), carry_bytes[i]);
  }
}

Program& BodyStep::with_arguments(const Frame& frame, std::size_t body, std::size_t first_operand) const {
  Program& program = *bodies[body];
  program.bind_arena(frame.at(arena));
  for (std::size_t i = first_operand; i < operands.size(); ++i) {
    program.bind_parameter(i - first_operand, frame.at(i < carry_bytes.size() ? results[i] : operands[i]));
  }
  return program;
}

}  // namespace kerata::backends::cpu
