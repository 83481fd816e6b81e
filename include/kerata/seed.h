#pragma once

#include <cstdint>

namespace kerata {

/// Fixes the initial weights, the dropout masks and the order of the data for the models that this thread goes on
/// to make, like `keras.utils.set_random_seed`. Without it every run differs.
void set_random_seed(std::uint64_t seed);

/// The next of this thread's seeds.
std::uint32_t next_seed();

}  // namespace kerata
