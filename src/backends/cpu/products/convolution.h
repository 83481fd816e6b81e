#pragma once

#include "backends/cpu/products/epilogue.h"
#include "backends/cpu/products/taps.h"
#include "backends/cpu/simd/direct.h"
#include "backends/cpu/simd/multiply.h"
#include "backends/cpu/simd/narrow_groups.h"

// Any convolution and its gradients, as a small product for each tap over that tap's pairs of pixels.
namespace kerata::backends::cpu {

// A convolution, or its input gradient.
void lower_convolved_images(Lowering& lowering, const Group& group);
void lower_kernel_gradient(Lowering& lowering, const Group& group);

// The kernels that multiply a tap, and the choice among them.
struct TapKernels {
  // Of a panel, which then leaves room in the first-level cache.
  static constexpr std::int64_t kSparseDepth = simd::Nonzeros::kMaskBits;

  // Whether a vector holds two groups of so many channels and filters.
  bool are_narrow_groups(std::int64_t channels, std::int64_t filters) const {
    return 2 * std::max(channels, filters) <= direct.lanes;
  }
  // Whether a right operand fills enough of a panel of the sparse kernel.
  bool suits_sparse(std::int64_t columns) const { return 2 * columns >= multiply.panel_width; }
  // The sparse kernel's time over the dense kernel's, by a sample of the left operand. `preparing` is the cost of one
  // of its elements, in multiply-adds of vectors.
  double sparse_cost(std::span<const float> left, std::int64_t columns, double preparing) const;

  simd::Direct direct = simd::direct();
  simd::Multiply multiply = simd::multiply();
  simd::NarrowGroups narrow = simd::narrow_groups();
  simd::Packing packing = simd::packing();
};

// How many tasks so many multiply-adds are worth. A thread can make up for a slower one only if it has several.
std::int64_t tasks_for(double work, int threads);

template <class T>
T* in_scratch(std::byte* scratch, std::int64_t offset) {
  return reinterpret_cast<T*>(scratch + offset);
}

}  // namespace kerata::backends::cpu
