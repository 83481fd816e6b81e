#pragma once

#include <cstdint>

#include "kerata/tensor.h"

// The hash behind all random tensors. It is written in integer ops, so every backend gives the same bits. Checkpoints
// resume on those, so they must not change.
namespace kerata::tensor {

// What a draw depends on. The tensors are uint32 scalars.
struct RandomKey {
  Tensor seed, step;
  std::uint64_t draw = 0;
  Tensors iterations{};  // Of the loops around it.
};

// The uint32 number of each element of a draw. With `per_row` each replica goes on where the one before it ends.
Tensor random_places(const Shape& shape, bool per_row);
// A uint32 for each place, and never the same for two.
Tensor random_bits(const Tensor& places, const RandomKey& key);

// Float32 from 0 up to, but not including, 1.
Tensor uniform_from(const Tensor& bits);
// Mean 0 and standard deviation 1, from two results of uniform_from().
Tensor normal_from(const Tensor& first, const Tensor& second);

}  // namespace kerata::tensor
