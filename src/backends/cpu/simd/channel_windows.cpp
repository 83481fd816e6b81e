#include "backends/cpu/simd/channel_windows.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/channel_windows.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

struct Weighted {
  static constexpr bool kHasWeights = true;
  static HWY_INLINE Floats add(Floats so_far, Floats x, Floats weight) { return hn::MulAdd(x, weight, so_far); }
};

struct Largest {
  static constexpr bool kHasWeights = false;
  static HWY_INLINE Floats add(Floats so_far, Floats x, Floats) { return maximum(so_far, x); }
};

// The first is what a window starts from.
template <class Kind>
HWY_INLINE Floats weight_at(const float* weights, int64_t index) {
  if constexpr (Kind::kHasWeights) return hn::LoadU(kFloats, weights + index * kLanes);
  return all(-std::numeric_limits<float>::infinity());
}

// A 3x3 window on one vector of channels, with the taps in registers. Each pixel is loaded once.
template <class Kind, int kStride>
HWY_INLINE void slide_three(const ChannelWindow& window, const WindowRow& row, int64_t channel, int64_t lanes) {
  const int64_t channels = window.channels, width = window.image[1];
  const float* weights = Kind::kHasWeights ? window.weights + channel * 10 : nullptr;
  const Floats start = weight_at<Kind>(weights, 0), padding = all(window.padding);
  Floats taps[3][3];
  const float* lines[3];
  HWY_UNROLL(3)
  for (int i = 0; i < 3; ++i) {
    HWY_UNROLL(3)
    for (int j = 0; j < 3; ++j) taps[i][j] = weight_at<Kind>(weights, 1 + 3 * i + j);
    const int64_t y = row.y * window.stride[0] + i * window.dilation[0] - window.pad[0];
    lines[i] = y >= 0 && y < window.image[0] ? row.image + y * width * channels + channel : nullptr;
  }
  Floats column[3];
  const auto load = [&](int64_t x) HWY_ATTR __attribute__((always_inline)) {
    const bool is_inside = static_cast<std::uint64_t>(x) < static_cast<std::uint64_t>(width);
    HWY_UNROLL(3)
    for (int i = 0; i < 3; ++i) {
      column[i] = HWY_LIKELY(is_inside && lines[i] != nullptr) ? load_up_to(lines[i] + x * channels, lanes) : padding;
    }
  };
  const auto with_column = [&](Floats so_far, int j) HWY_ATTR __attribute__((always_inline)) {
    if constexpr (!Kind::kHasWeights) {
      const Floats largest = maximum(maximum(column[0], column[1]), column[2]);
      return j == 0 ? largest : maximum(so_far, largest);
    }
    return Kind::add(Kind::add(Kind::add(so_far, column[0], taps[0][j]), column[1], taps[1][j]), column[2], taps[2][j]);
  };

  const Finisher finisher(row.finish, row.out);
  int64_t x = row.begin * kStride - window.pad[1];
  load(x++);
  Floats newer = with_column(start, 0), older = newer;
  if constexpr (kStride == 1) {
    load(x++);
    older = with_column(older, 1);
    newer = with_column(start, 0);
  }
  int64_t at = row.begin * channels + channel;
  const auto make_pixel = [&](const auto& load_next, const Finisher& last) HWY_ATTR __attribute__((always_inline)) {
    if constexpr (kStride == 2) {
      load_next();
      older = with_column(newer, 1);
    }
    load_next();
    last.store(with_column(older, 2), at, lanes);
    if constexpr (kStride == 1) older = with_column(newer, 1);
    newer = with_column(start, 0);
    at += channels;
  };
  const int64_t end = row.end * channels;
  // Away from the edges nothing is tested.
  if (lines[0] != nullptr && lines[2] != nullptr && x >= 0 && row.finish.residual == nullptr) {
    const Finisher plain({nullptr, row.finish.low, row.finish.high}, row.out);
    const int64_t count = std::clamp<int64_t>((width - x) / kStride, 0, row.end - row.begin);
    int64_t from = x * channels;
    const auto load_inside = [&]() HWY_ATTR __attribute__((always_inline)) {
      HWY_UNROLL(3)
      for (int i = 0; i < 3; ++i) column[i] = load_up_to(lines[i] + from, lanes);
      from += channels;
    };
    // NOLINTNEXTLINE(bugprone-infinite-loop): make_pixel moves `at` on.
    for (const int64_t stop = at + count * channels; at < stop;) make_pixel(load_inside, plain);
    x += count * kStride;
  }
  // NOLINTNEXTLINE(bugprone-infinite-loop)
  while (at < end) make_pixel([&]() HWY_ATTR __attribute__((always_inline)) { load(x++); }, finisher);
}

// Any window on one vector of channels, for a few pixels at once.
template <class Kind>
HWY_INLINE void slide_any(const ChannelWindow& window, const WindowRow& row, int64_t channel, int64_t lanes) {
  constexpr int kPixels = 4;
  const int64_t channels = window.channels, width = window.image[1], stride = window.stride[1];
  const float* weights =
      Kind::kHasWeights ? window.weights + channel * (1 + window.window[0] * window.window[1]) : nullptr;
  const Finisher finisher(row.finish, row.out);
  const Floats padding = all(window.padding);
  for (int64_t first = row.begin; first < row.end; first += kPixels) {
    Floats sums[kPixels];
    HWY_UNROLL(4)
    for (Floats& sum : sums) sum = weight_at<Kind>(weights, 0);
    for (int64_t i = 0, tap = 1; i < window.window[0]; ++i) {
      const int64_t y = row.y * window.stride[0] + i * window.dilation[0] - window.pad[0];
      const std::uint64_t real = y >= 0 && y < window.image[0] ? width : 0;
      for (int64_t j = 0; j < window.window[1]; ++j, ++tap) {
        const Floats weight = weight_at<Kind>(weights, tap);
        int64_t x = first * stride + j * window.dilation[1] - window.pad[1];
        HWY_UNROLL(4)
        for (int p = 0; p < kPixels; ++p, x += stride) {
          const bool is_inside = static_cast<std::uint64_t>(x) < real;
          const Floats pixel =
              HWY_LIKELY(is_inside) ? load_up_to(row.image + (y * width + x) * channels + channel, lanes) : padding;
          sums[p] = Kind::add(sums[p], pixel, weight);
        }
      }
    }
    HWY_UNROLL(4)
    for (int p = 0; p < kPixels; ++p) {
      if (first + p < row.end) finisher.store(sums[p], (first + p) * channels + channel, lanes);
    }
  }
}

// A stride of 0 stands for any window.
template <class Kind, int kStride>
HWY_NOINLINE void slide_vectors(const ChannelWindow& given, const WindowRow& given_row) {
  const ChannelWindow window = given;  // No store can change a copy.
  const WindowRow row = given_row;
  const auto slide = [&](int64_t channel, int64_t lanes) HWY_ATTR __attribute__((always_inline)) {
    if constexpr (kStride == 0) {
      slide_any<Kind>(window, row, channel, lanes);
    } else {
      slide_three<Kind, kStride>(window, row, channel, lanes);
    }
  };
  int64_t channel = 0;
  for (; channel + kLanes <= window.channels; channel += kLanes) slide(channel, kLanes);
  if (channel < window.channels) slide(channel, window.channels - channel);
}

template <class Kind>
void slide_as(const ChannelWindow& window, const WindowRow& row) {
  if (window.window != HeightWidth{3, 3} || window.dilation[1] != 1 || window.stride[1] > 2)
    return slide_vectors<Kind, 0>(window, row);
  (window.stride[1] == 1 ? slide_vectors<Kind, 1> : slide_vectors<Kind, 2>)(window, row);
}

void slide_window(const ChannelWindow& window, const WindowRow& row) {
  (window.weights != nullptr ? slide_as<Weighted> : slide_as<Largest>)(window, row);
}

ChannelWindows find_channel_windows() { return {kLanes, slide_window}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_channel_windows);

ChannelWindows channel_windows() { return HWY_DYNAMIC_DISPATCH(find_channel_windows)(); }

}  // namespace kerata::backends::cpu::simd
#endif
