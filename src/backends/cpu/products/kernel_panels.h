#pragma once

#include "backends/cpu/compiler/lowering.h"
#include "backends/cpu/products/taps.h"
#include "backends/cpu/simd/packing.h"
#include "backends/cpu/simd/prefetches.h"

namespace kerata::backends::cpu {

// The kernel of a convolution or of its input gradient, as a right operand: for each group, a matrix with a row for
// each tap and channel of the source, cut into panels of `width` columns.
class KernelPanels {
 public:
  struct Part {
    std::int64_t group;
    simd::Block block;
  };
  // A part's first panel, and the way to each next one.
  struct Packed {
    float* first;
    std::int64_t stride;
  };

  // If few tasks use each part, they pack it for themselves as they go. It must then be no larger than `own`.
  KernelPanels(StepBuilder& step, const graph::Node& node, std::initializer_list<std::int64_t> widths,
               std::optional<simd::Block> own);

  // Comes before the tasks.
  void prepare(const Frame& frame, const Taps& taps, std::int64_t width) const;
  Packed find(const Frame& frame, const Taps& taps, std::int64_t width, const Part& part, std::byte* scratch) const;
  // Lists what that will read of a part that is one panel wide, up to the end of its first tap.
  void list(const Frame& frame, const Taps& taps, std::int64_t width, Part part, simd::PrefetchList& upcoming) const;

 private:
  Packed shared(const Frame& frame, std::int64_t width, const Part& part) const;
  const float* stored(const Frame& frame, const Taps& taps, std::int64_t group, std::int64_t row,
                      std::int64_t column) const;
  void pack(const Frame& frame, const Taps& taps, std::int64_t width, const Part& part, Packed out,
            std::byte* scratch) const;

  simd::Packing packing_ = simd::packing();
  Place kernel_;
  std::optional<Place> panels_;  // If they are shared.
  bool transposed_;
  std::int64_t groups_, window_, depth_, columns_;
  std::int64_t stride_;              // Of the kernel as it is stored.
  std::int64_t rows_ = 0, own_ = 0;  // In the scratch.
};

}  // namespace kerata::backends::cpu
