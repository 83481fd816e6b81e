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
  const float* matrix(const Frame& frame, std::int64_t batch) const {
    const std::int64_t outer = batch < inner_batch ? 0 : batch / inner_batch;
    return frame.at<float>(place) + outer * outer_stride + (batch - outer * inner_batch) * batch_stride;
  }

  Place place;
  std::int64_t rows = 0, columns = 0;
  bool transposed = false;  // Memory holds the columns, one after the other.
  std::int64_t batch_stride = 0, stride = 0;
  std::optional<simd::Patches> patches;  // Instead of the strides.
  // A batch may be made of two axes, as attention's is of rows and heads.
  std::int64_t inner_batch = INT64_MAX, outer_stride = 0;
};

// A Dot, a convolution or either of its gradients, as matrix products.
struct Factors {
  // The product of these is the transposed product.
  Factors swapped() const { return {rhs.transpose(), lhs.transpose(), batch}; }
  double flops() const {
    return 2.0 * static_cast<double>(batch * lhs.rows * rhs.columns) * static_cast<double>(lhs.columns);
  }

  Operand lhs, rhs;
  std::int64_t batch = 1;
};

Factors read_factors(StepBuilder& step, const graph::Node& node);

}  // namespace kerata::backends::cpu
