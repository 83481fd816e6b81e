#pragma once

#include <cstdint>

// What a recurrent cell does between its products.
namespace kerata::backends::cpu::simd {

// A row of the batch has a record for each step, which is cut into these sections of whole vectors. A gate's section
// holds its products at first, and then its activation. The last sections are the states from before the step.
//
//   SimpleRNN  output, state
//   LSTM       input, forget, candidate, output, memory, state
//   GRU        update, reset, candidate, the state's term of the candidate, state
//
// That term is the state's product with its bias if the reset comes after it, and otherwise the reset state.
enum class Cell { Simple, Lstm, GruResetAfter, GruResetBefore };

// One step of some rows. Distances count floats.
struct GateStep {
  std::int64_t rows = 0, section = 0, stride = 0;
  float* records = nullptr;     // Those of the next step follow.
  const float* bias = nullptr;  // Laid out as a record is.
  float* gradients = nullptr;   // Laid out as the records are.
};

// A step has two phases, since a product may come between them. The second gives the next step's states.
struct Gates {
  using Phase = void (*)(const GateStep& step);

  Phase first, second;
  // From the gradients of the next states to those of the gates' products, and of the states as far as they do not
  // pass through a product. An LSTM and a SimpleRNN leave the gradient of the last section as it is.
  Phase second_gradient, first_gradient;
};

Gates gates(Cell cell);

// Copies or adds rows of `width` floats, and touches nothing between them.
struct RowMove {
  const float* from = nullptr;
  std::int64_t from_stride = 0;
  float* to = nullptr;
  std::int64_t to_stride = 0, rows = 0, width = 0;
  bool adds = false;
  const float* factors = nullptr;  // If set, rows that multiply what is moved.
  std::int64_t factor_stride = 0;
};

using MoveRows = void (*)(const RowMove& move);
MoveRows row_mover();

}  // namespace kerata::backends::cpu::simd
