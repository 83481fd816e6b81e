#pragma once

#include "backends/cpu/compiler/lowering.h"
#include "backends/cpu/products/taps.h"
#include "backends/cpu/simd/packing.h"

namespace kerata::backends::cpu {

// The kernel of a convolution or of its input gradient, as a right operand. A panel has some of one group's columns,
// and a row for each channel of the source and each tap.
class KernelPanels {
 public:
  // There is room for panels of each of the `widths`.
  KernelPanels(StepBuilder& step, const graph::Node& node, std::initializer_list<std::int64_t> widths);

  void pack(const Frame& frame, const Taps& taps, std::int64_t width) const;
  // The panel that starts at a column.
  float* at(const Frame& frame, std::int64_t width, std::int64_t group, std::int64_t column) const {
    return frame.at<float>(panels_) + (group * round_up(columns_, width) + column) * window_ * depth_;
  }

 private:
  void pack_strip(const Frame& frame, const float* const* rows, std::int64_t height, std::int64_t width,
                  std::int64_t group, std::int64_t row, std::int64_t column) const;

  simd::Packing packing_ = simd::packing();
  Place kernel_, panels_;
  bool transposed_;
  std::int64_t groups_, window_, depth_, columns_;
  std::int64_t rows_ = 0;  // In the scratch.
};

}  // namespace kerata::backends::cpu
