#pragma once

#include <array>
#include <span>

#include "backends/cpu/simd/elementwise.h"

namespace kerata::backends::cpu::simd {

// Several ops that one instruction computes in the processor's registers. Each rounds as it does alone.
struct Formula {
  struct Term {
    graph::Op op = graph::Op::Parameter;  // A Constant stands for `number` alone.
    DType dtype = DType::Float32;
    std::array<int, 3> operands{};
    int arity = 0, uses = 0;
    bool is_scalar = false;  // Of a parameter.
    int other_result = -1;   // Its number among those, if it is stored too.
    float number = 0;
  };

  std::array<Term, 40> terms{};  // The parameters, which are the instruction's operands, come first; the result last.
  int size = 0, parameters = 0, ops = 0, other_results = 0;
};

std::span<const Formula> formulas();
// The instruction of `formulas()[index]`.
Function formula_function(std::size_t index);

}  // namespace kerata::backends::cpu::simd
