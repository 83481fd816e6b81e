#include <array>
#include <cmath>
#include <cstring>
#include <span>

#include "backends/cpu/products/winograd_grid.h"

namespace kerata::backends::cpu {
namespace {

// One tile of four, with the square of pixels that it was computed from.
class TileOfFour {
 public:
  TileOfFour(const simd::SourceSquares& pixels, const simd::TargetSquares& results, std::int64_t channels,
             std::int64_t filters)
      : pixels_(pixels), results_(results), channels_(channels), filters_(filters) {}

  // Every pixel of the square reaches a corner's result.
  bool is_finite() const { return std::isfinite(*result(0, 0) + *result(0, 3) + *result(3, 0) + *result(3, 3)); }
  // Every window holds one of the four pixels in the middle.
  bool may_have_empty_window() const { return is_empty(2, 2) || is_empty(2, 3) || is_empty(3, 2) || is_empty(3, 3); }

  void clear_empty_windows() const {
    for_each_window_without([&](int y, int x) { return !is_empty(y, x); },
                            [&](int y, int x) {
                              // Zero times a weight that is not finite stays NaN.
                              for (float& value : std::span(result(y, x), filters_)) value = value * 0 + 0;
                            });
  }

  void recompute_finite_windows(const KernelTaps& kernel) const {
    const auto is_spoilt = [&](int y, int x) {
      const float* values = pixel(y, x);
      return values != nullptr && !std::all_of(values, values + channels_, [](float v) { return std::isfinite(v); });
    };
    for_each_window_without(is_spoilt, [&](int y, int x) { convolve(y, x, kernel); });
  }

 private:
  // Null in the padding.
  const float* pixel(int y, int x) const {
    const bool real =
        y >= pixels_.first_row && y < pixels_.end_row && x >= pixels_.first_column && x < pixels_.end_column;
    return real ? pixels_.corner + y * pixels_.row_stride + x * pixels_.column_stride : nullptr;
  }
  float* result(int y, int x) const { return results_.corner + y * results_.row_stride + x * results_.column_stride; }

  // A ReLU's zeros are scattered, so a branch for each channel would often be mispredicted. Denormals count as zero.
  bool is_empty(int y, int x) const {
    constexpr std::int64_t kAtOnce = 12;
    static_assert(kAtOnce <= kLeastWinogradChannels);
    constexpr std::uint64_t kTwoExponents = 0x7F80'0000'7F80'0000;
    const float* values = pixel(y, x);
    for (std::int64_t channel = 0; values != nullptr && channel < channels_; channel += kAtOnce) {
      std::array<std::uint64_t, kAtOnce / 2> pairs{};
      std::memcpy(pairs.data(), values + std::min(channel, channels_ - kAtOnce), sizeof(pairs));
      if (((pairs[0] | pairs[1] | pairs[2] | pairs[3] | pairs[4] | pairs[5]) & kTwoExponents) != 0) return false;
    }
    return true;
  }

  // Visits the windows that hold none of the marked pixels, unless the square has none that could have spread.
  template <class IsMarked, class Visit>
  void for_each_window_without(const IsMarked& is_marked, const Visit& visit) const {
    constexpr std::uint64_t kFirstWindow = 0x07'07'07;
    std::uint64_t marked = 0;  // A byte a row.
    for (int y = 0; y < simd::kLargestSquare; ++y) {
      for (int x = 0; x < simd::kLargestSquare; ++x) marked |= std::uint64_t{is_marked(y, x)} << (8 * y + x);
    }
    for (int y = 0; y < 4 && marked != 0; ++y) {
      for (int x = 0; x < 4; ++x) {
        if ((marked >> (8 * y + x) & kFirstWindow) == 0) visit(y, x);
      }
    }
  }

  void convolve(int y, int x, const KernelTaps& kernel) const {
    float* sums = result(y, x);
    std::fill_n(sums, filters_, 0.0F);
    for (int tap = 0; tap < 9; ++tap) {
      const float* values = pixel(y + tap / 3, x + tap % 3);
      for (std::int64_t channel = 0; values != nullptr && channel < channels_; ++channel) {
        for (std::int64_t filter = 0; filter < filters_; ++filter)
          sums[filter] += values[channel] * kernel.at(tap, channel, filter);
      }
    }
  }

  simd::SourceSquares pixels_;
  simd::TargetSquares results_;
  std::int64_t channels_, filters_;
};

}  // namespace

void mend_tiles_of_four(simd::SourceSquares windows, const KernelTaps& kernel, simd::TargetSquares results,
                        std::int64_t tiles) {
  for (; tiles > 0; --tiles, windows.move_to_next(), results.corner += results.square_stride) {
    const TileOfFour tile(windows, results, kernel.channels, kernel.filters);
    if (!tile.is_finite()) tile.recompute_finite_windows(kernel);
    if (tile.may_have_empty_window()) tile.clear_empty_windows();
  }
}

}  // namespace kerata::backends::cpu
