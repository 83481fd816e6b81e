#include "backends/cpu/simd/pooling.h"

#include <algorithm>
#include <limits>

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

// The part of an output pixel's window that is not padding.
class Window {
 public:
  HWY_INLINE Window(const Pooling& pooling, int64_t row, int64_t column)
      : width_(pooling.input[1]), channels_(pooling.channels) {
    const HeightWidth at{row, column};
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t start = at[axis] * pooling.spec.stride[axis] - pooling.spec.pad_low[axis];
      begin_[axis] = std::max<int64_t>(start, 0);
      end_[axis] = std::min(start + pooling.spec.window[axis], pooling.input[axis]);
    }
  }

  // Calls `visit` with each pixel's offset in the image.
  template <class Visit>
  HWY_INLINE void for_each_pixel(const Visit& visit) const {
    for (int64_t row = begin_[0]; row < end_[0]; ++row) {
      for (int64_t column = begin_[1]; column < end_[1]; ++column) visit((row * width_ + column) * channels_);
    }
  }

  HWY_INLINE Floats largest(const float* x, int64_t lanes) const {
    Floats best = all(kLowest);
    for_each_pixel([&](int64_t at) HWY_ATTR { best = maximum(best, load_up_to(x + at, lanes)); });
    return best;
  }

  HWY_INLINE Floats sum(const float* x, int64_t lanes) const {
    Floats total = all(0);
    for_each_pixel([&](int64_t at) HWY_ATTR { total = hn::Add(total, load_up_to(x + at, lanes)); });
    return total;
  }

 private:
  HeightWidth begin_{}, end_{};
  int64_t width_, channels_;
};

void pool(const Pooling& pooling, const float* x, float* out) {
  const bool max = pooling.spec.reduction == graph::Reduction::Max;
  const int64_t channels = pooling.channels;
  for (int64_t row = 0; row < pooling.output[0]; ++row) {
    for (int64_t column = 0; column < pooling.output[1]; ++column, out += channels) {
      const Window window(pooling, row, column);
      for (int64_t c = 0; c < channels; c += kLanes) {
        store_up_to(max ? window.largest(x + c, channels - c) : window.sum(x + c, channels - c), out + c, channels - c);
      }
    }
  }
}

// The first largest element of a window takes the gradient, and leaves none for the others.
HWY_INLINE Floats take_if_best(Floats value, Floats best, Floats& unsent) {
  const auto wins = hn::Or(hn::Eq(value, best), hn::IsNaN(value));
  const Floats taken = hn::IfThenElseZero(wins, unsent);
  unsent = hn::IfThenZeroElse(wins, unsent);
  return taken;
}

// The usual pooling: each pixel is in one 2x2 window at most, so its gradient is written once and never read.
void max_gradient_of_quads(const Pooling& pooling, const float* x, const float* gradient, float* out) {
  const int64_t channels = pooling.channels, line = pooling.input[1] * channels;
  const auto [height, width] = pooling.output;
  const std::array<int64_t, 4> corners{0, channels, line, line + channels};
  for (int64_t row = 0; row < height; ++row, x += 2 * line, out += 2 * line) {
    for (int64_t column = 0; column < width; ++column, gradient += channels) {
      for (int64_t c = 0; c < channels; c += kLanes) {
        const int64_t lanes = channels - c, first = 2 * column * channels + c;
        Floats values[4];
        HWY_UNROLL(4)
        for (int i = 0; i < 4; ++i) values[i] = load_up_to(x + first + corners[i], lanes);
        const Floats best = maximum(maximum(values[0], values[1]), maximum(values[2], values[3]));
        Floats unsent = load_up_to(gradient + c, lanes);
        HWY_UNROLL(4)
        for (int i = 0; i < 4; ++i) store_up_to(take_if_best(values[i], best, unsent), out + first + corners[i], lanes);
      }
    }
    for (float* rest : {out, out + line}) std::fill(rest + 2 * width * channels, rest + line, 0.0F);
  }
  std::fill_n(out, (pooling.input[0] - 2 * height) * line, 0.0F);
}

void max_gradient(const Pooling& pooling, const float* x, const float* gradient, float* out) {
  if (pooling.spec == graph::PoolSpec{.window = {2, 2}, .stride = {2, 2}}) {
    return max_gradient_of_quads(pooling, x, gradient, out);
  }
  const int64_t channels = pooling.channels;
  std::fill_n(out, pooling.input[0] * pooling.input[1] * channels, 0.0F);
  for (int64_t row = 0; row < pooling.output[0]; ++row) {
    for (int64_t column = 0; column < pooling.output[1]; ++column, gradient += channels) {
      const Window window(pooling, row, column);
      for (int64_t c = 0; c < channels; c += kLanes) {
        const int64_t lanes = channels - c;
        const Floats best = window.largest(x + c, lanes);
        Floats unsent = load_up_to(gradient + c, lanes);
        window.for_each_pixel([&](int64_t at) HWY_ATTR {
          const Floats taken = take_if_best(load_up_to(x + at + c, lanes), best, unsent);
          store_up_to(hn::Add(load_up_to(out + at + c, lanes), taken), out + at + c, lanes);
        });
      }
    }
  }
}

PoolingKernels find_pooling_kernels() { return {pool, max_gradient}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_pooling_kernels);

PoolingKernels pooling_kernels() { return HWY_DYNAMIC_DISPATCH(find_pooling_kernels)(); }

}  // namespace kerata::backends::cpu::simd
#endif
