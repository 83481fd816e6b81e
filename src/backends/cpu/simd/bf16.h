#pragma once

#include <optional>

#include "backends/cpu/simd/multiply.h"

namespace kerata::backends::cpu::simd {

// Two bfloat16 that are neighbours in depth make one word, which stands where a float does in a panel or a row. One
// instruction multiplies both and adds them to a float, so the product is half as deep.
struct Bf16 {
  decltype(Multiply::dense) dense;
  decltype(Multiply::sparse) sparse;
  // These round a block of floats, and pair each with the next in its row, or in its column. An odd one gets a zero.
  decltype(Packing::copy) pair_columns, pair_rows;
};

// None unless the CPU has that instruction.
std::optional<Bf16> bf16();
inline bool has_bf16_products() { return bf16().has_value(); }

}  // namespace kerata::backends::cpu::simd
