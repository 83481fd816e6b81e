#pragma once

#include "backends/cpu/packed/phases.h"
#include "backends/cpu/packed/stage.h"

namespace kerata::backends::cpu::packed {

// The most rows of a panel that all rows of a block pass by before the next.
inline constexpr std::int64_t kPanelStretch = 256;

// Filters cut into the fewest panels, of about equal widths.
class PanelCut {
 public:
  PanelCut(std::int64_t filters, const simd::PackedProducts& kernels)
      : filters_(filters),
        lanes_(kernels.lanes),
        vectors_(divide_up(filters, lanes_)),
        count_(divide_up(filters, kernels.panel_width)) {}

  std::int64_t count() const { return count_; }
  std::int64_t padded_filters() const { return vectors_ * lanes_; }
  std::int64_t first(std::int64_t panel) const { return panel * vectors_ / count_ * lanes_; }
  std::int64_t padded_width(std::int64_t panel) const { return first(panel + 1) - first(panel); }
  std::int64_t width(std::int64_t panel) const { return std::min(first(panel + 1), filters_) - first(panel); }

 private:
  std::int64_t filters_, lanes_, vectors_, count_;
};

// The weights of some taps. Each panel holds a row of words for each word of each tap's channels.
struct Panels {
  const float* words = nullptr;
  const float *start = nullptr, *scale = nullptr, *bias = nullptr;  // For each filter, as in simd::PackedProduct.
};

// With a quantizer they are 8-bit, with a scale for each filter.
Panels pack_panels(const Layer& layer, const Context& context, const std::vector<std::int64_t>& taps,
                   const PanelCut& cut, std::optional<simd::Quantizer> quantizer);

// For a source in this range. Zero is exact, since padding and ReLU make so much of it.
simd::Quantizer quantizer_for(Store::Range range);

}  // namespace kerata::backends::cpu::packed
