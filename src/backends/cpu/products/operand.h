#pragma once

#include <optional>

#include "backends/cpu/compiler/lowering.h"
#include "backends/cpu/simd/packing.h"

namespace kerata::backends::cpu {

// One side of a product: a batch of matrices, or the patches of images.
struct Operand {
  Operand transpose() const;
  // Where a block of the operand is in the matrix that memory holds.
  simd::Block stored(const simd::Block& block) const { return transposed ? block.transposed() : block; }

  Place place;
  std::int64_t rows = 0, columns = 0;
  bool transposed = false;  // Memory holds the columns, one after the other.
  std::int64_t batch_stride = 0, stride = 0;
  std::optional<simd::Patches> patches;  // Instead of the strides.
};

// A Dot, a convolution or either of its gradients, as matrix products.
struct Factors {
  // The product of these is the transposed product.
  Factors swapped() const { return {rhs.transpose(), lhs.transpose(), batch}; }

  Operand lhs, rhs;
  std::int64_t batch = 1;
};

Factors read_factors(StepBuilder& step, const graph::Node& node);

}  // namespace kerata::backends::cpu
