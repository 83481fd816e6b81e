#include "backends/cpu/simd/pooling.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/runtime/step.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/pooling.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

constexpr float kLowest = -std::numeric_limits<float>::infinity();

// The part of a window that is not padding. A square of the side `kSide` has its loops unrolled; 0 is any shape.
template <int kSide>
struct Window {
  // Calls `visit` with each pixel's offset in the image.
  template <class Visit>
  HWY_INLINE void for_each_pixel(const Visit& visit) const {
    if constexpr (kSide > 0) {
      HWY_UNROLL(9)
      for (int i = 0; i < kSide * kSide; ++i) visit(corner + i / kSide * line + i % kSide * channels);
    } else {
      for (int64_t y = 0; y < height; ++y) {
        for (int64_t x = 0; x < width; ++x) visit(corner + y * line + x * channels);
      }
    }
  }

  HWY_INLINE Floats largest(const float* image, int64_t lanes) const {
    Floats best = all(kLowest);
    for_each_pixel([&](int64_t at) HWY_ATTR { best = maximum(best, load_up_to(image + at, lanes)); });
    return best;
  }

  int64_t corner, height, width, line, channels;
};

// Calls `visit(window, channel, lanes, position)` for each vector of each window. The position is in the rows' output.
template <class Visit>
HWY_INLINE void for_each_vector(const Pooling& pooling, const WindowRows& rows, const Visit& visit) {
  constexpr int64_t kFetchedAhead = 512;
  const auto [input, output, window, stride, pad, channels] = pooling;
  const int64_t line = input[1] * channels, whole = channels - channels % kLanes;
  // Each window fetches its share of the next row's, unless the windows leave pixels out.
  const int64_t fetched = stride[0] <= window[0] && stride[1] <= window[1] ? stride[0] * stride[1] * channels : 0;
  for (int64_t row = rows.begin, position = 0; row < rows.end; ++row) {
    const int64_t top = row * stride[0] - pad[0], y = std::max<int64_t>(top, 0);
    const int64_t height = std::min(top + window[0], input[0]) - y;
    const float* coming = rows.image + (top + window[0]) * line + kFetchedAhead;
    for (int64_t column = 0; column < output[1]; ++column, position += channels, coming += fetched) {
      const int64_t left = column * stride[1] - pad[1], x = std::max<int64_t>(left, 0);
      const int64_t width = std::min(left + window[1], input[1]) - x, corner = y * line + x * channels;
      prefetch_floats(coming, 0, fetched);
      int64_t c = 0;
      if (height == 2 && width == 2) {
        for (; c < whole; c += kLanes) visit(Window<2>{corner, 2, 2, line, channels}, c, kLanes, position + c);
      } else if (height == 3 && width == 3) {
        for (; c < whole; c += kLanes) visit(Window<3>{corner, 3, 3, line, channels}, c, kLanes, position + c);
      }
      for (; c < channels; c += kLanes) {
        visit(Window<0>{corner, height, width, line, channels}, c, channels - c, position + c);
      }
    }
  }
}

HWY_FLATTEN void pool_by_max(const Pooling& pooling, const WindowRows& rows, float* out) {
  const float* image = rows.image;
  for_each_vector(pooling, rows, [=](const auto& window, int64_t c, int64_t lanes, int64_t position) HWY_ATTR {
    store_up_to(window.largest(image + c, lanes), out + position, lanes);
  });
}

HWY_FLATTEN void pool_by_sum(const Pooling& pooling, const WindowRows& rows, float* out) {
  const float* image = rows.image;
  for_each_vector(pooling, rows, [=](const auto& window, int64_t c, int64_t lanes, int64_t position) HWY_ATTR {
    Floats total = all(0);
    window.for_each_pixel([&](int64_t at) HWY_ATTR { total = hn::Add(total, load_up_to(image + at + c, lanes)); });
    store_up_to(total, out + position, lanes);
  });
}

// The first largest element of a window takes the gradient, and leaves none for the others.
HWY_FLATTEN void add_max_gradient(const Pooling& pooling, const WindowRows& rows, const float* gradient, float* out,
                                  int64_t first_row) {
  const float* image = rows.image;
  const int64_t absent = first_row * pooling.input[1] * pooling.channels;
  for_each_vector(pooling, rows, [=](const auto& window, int64_t c, int64_t lanes, int64_t position) HWY_ATTR {
    const auto send = [&](const auto& pixels, const auto& is_best) HWY_ATTR {
      Floats unsent = load_up_to(gradient + position, lanes);
      pixels.for_each_pixel([&](int64_t at) HWY_ATTR {
        const auto wins = is_best(load_up_to(image + at + c, lanes));
        float* sum = out + (at + c - absent);
        store_up_to(hn::Add(load_up_to(sum, lanes), hn::IfThenElseZero(wins, unsent)), sum, lanes);
        unsent = hn::IfThenZeroElse(wins, unsent);
      });
    };
    // A sum finds a NaN with fewer instructions than a test of each element.
    Floats best = all(kLowest), total = all(0);
    window.for_each_pixel([&](int64_t at) HWY_ATTR {
      const Floats value = load_up_to(image + at + c, lanes);
      best = hn::Max(best, value);
      total = hn::Add(total, value);
    });
    if (HWY_LIKELY(hn::AllFalse(kFloats, hn::IsNaN(total)))) {
      return send(window, [&](Floats value) HWY_ATTR { return hn::Eq(value, best); });
    }
    const Window<0> rolled{window.corner, window.height, window.width, window.line, window.channels};
    best = rolled.largest(image + c, lanes);
    send(rolled, [&](Floats value) HWY_ATTR { return hn::Or(hn::Eq(value, best), hn::IsNaN(value)); });
  });
}

PoolingKernels find_pooling_kernels() { return {pool_by_max, pool_by_sum, add_max_gradient}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_pooling_kernels);

PoolingKernels pooling_kernels() { return HWY_DYNAMIC_DISPATCH(find_pooling_kernels)(); }

}  // namespace kerata::backends::cpu::simd
#endif
