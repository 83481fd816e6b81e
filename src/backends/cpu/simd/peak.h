#pragma once

#include <cstdint>

// Loops that do nothing but load the machine, for measuring its ceilings.
namespace kerata::backends::cpu::simd {

// Returns how many floating-point operations it did.
double multiply_add_in_registers(std::int64_t rounds);

// For both, `values` is aligned to a cache line and `count` is a multiple of 64.
void read_all(const float* values, std::int64_t count);
void update_all(float* values, std::int64_t count);

}  // namespace kerata::backends::cpu::simd
