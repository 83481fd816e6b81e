#pragma once

#include <vector>

#include "backends/cpu/compiler/lowering.h"
#include "backends/cpu/simd/elementwise.h"

namespace kerata::backends::cpu {

// An instruction that computes `node`, and perhaps members before it that are then never stored.
struct ChosenInstruction {
  graph::Value node;
  simd::Function function = nullptr;
  graph::Values operands;
  int ops = 1;
  graph::Values other_results{};
};

// Covers the group's elementwise members with the longest formulas that fit. Operands come before their users.
std::vector<ChosenInstruction> choose_instructions(Lowering& lowering, const Group& group);

}  // namespace kerata::backends::cpu
