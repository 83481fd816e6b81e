#pragma once

#include <memory>

#include "backends/cpu/compiler/program.h"

namespace kerata::backends::cpu {

// What the step of an op with bodies works with. The bodies are programs that run one at a time, so they share one
// arena, which is the step's working memory, and the start of each worker's scratch.
struct BodyStep {
  // A loop's `carries` are its first operands and its first results, and the state of its last body. Its operands from
  // `first_fixed` on are the same for all iterations.
  BodyStep(StepBuilder& step, const graph::Value& node, std::size_t carries = 0,
           std::optional<std::size_t> first_fixed = {});

  void start_carries(const Frame& frame) const;
  // Gives a body its arena, and as its arguments the carries, or else the operands from `first_operand` on.
  Program& with_arguments(const Frame& frame, std::size_t body, std::size_t first_operand = 0) const;

  std::vector<std::shared_ptr<Program>> bodies;
  std::vector<Place> operands, results;
  graph::Sizes carry_bytes;
  Place arena;
};

}  // namespace kerata::backends::cpu
