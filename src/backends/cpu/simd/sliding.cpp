#include "backends/cpu/simd/sliding.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/sliding.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/lane_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

enum class Kind { Depthwise, Expand, Contract };

constexpr bool kHasCheapMasks = HWY_MEM_OPS_MIGHT_FAULT == 0;

// One vector of channels of the window's rows, column by column, and of its weights.
template <Kind kKind, int kRows>
class Slide {
 public:
  HWY_INLINE Slide(const SlidingRun& run, int64_t channel)
      : step_(kKind == Kind::Expand ? 1 : run.channels),
        at_(kKind == Kind::Expand ? 0 : channel),
        lanes_(run.channels - channel) {
    HWY_UNROLL(3)
    for (int r = 0; r < kRows; ++r) rows_[r] = run.rows[r].source;
  }

  HWY_INLINE Floats load(const float* vector) const {
    return kHasCheapMasks ? hn::LoadN(kFloats, vector, lanes_) : hn::LoadU(kFloats, vector);
  }
  HWY_INLINE void store(Floats value, float* vector) const {
    kHasCheapMasks ? hn::StoreN(value, kFloats, vector, lanes_) : hn::StoreU(value, kFloats, vector);
  }
  HWY_INLINE Floats source(int row) const {
    return kKind == Kind::Expand ? all(rows_[row][at_]) : load(rows_[row] + at_);
  }
  HWY_INLINE void next_column() { at_ += step_; }

 private:
  const float* rows_[kRows];
  int64_t step_, at_, lanes_;
};

// The sums of the pixel that the next column is the last of, and of the one after it.
template <int kRows>
struct OpenSums {
  // Returns the sum that is finished.
  template <class Slide>
  HWY_INLINE Floats add_column(Slide& slide) {
    Floats terms[3];
    HWY_UNROLL(3)
    for (int r = 0; r < kRows; ++r) {
      const Floats source = slide.source(r);
      HWY_UNROLL(3)
      for (int c = 0; c < 3; ++c)
        terms[c] = r == 0 ? hn::Mul(source, weights[r][c]) : hn::MulAdd(source, weights[r][c], terms[c]);
    }
    slide.next_column();
    const Floats finished = hn::Add(first, terms[2]);
    first = hn::Add(second, terms[1]);
    second = terms[0];
    return finished;
  }

  HWY_INLINE Floats skip_column() { return std::exchange(first, std::exchange(second, all(0))); }

  Floats first, second, weights[kRows][3];
};

template <Kind kKind, int kRows>
void convolve(const SlidingRun& run, const float* weights, float* target, PacedFetches& fetches) {
  const int64_t step = kKind == Kind::Contract ? kLanes : run.channels;
  for (int64_t channel = 0; channel < run.channels; channel += kLanes) {
    fetches.keep_pace(run.pixels * kRows * 3 * kLanes);
    Slide<kKind, kRows> slide(run, channel);
    OpenSums<kRows> sums;
    sums.first = sums.second = all(0);
    HWY_UNROLL(9)
    for (int i = 0; i < kRows * 3; ++i)
      sums.weights[i / 3][i % 3] = slide.load(weights + run.rows[i / 3].weights + i % 3 * run.weights_step + channel);

    float* out = kKind == Kind::Contract ? target : target + channel;
    const auto put = [&](Floats sum) HWY_ATTR {
      kKind == Kind::Contract ? hn::Store(hn::Add(sum, hn::Load(kFloats, out)), kFloats, out) : slide.store(sum, out);
      out += step;
    };
    if (run.begin < 1) sums.add_column(slide);
    if (run.begin < 2) sums.add_column(slide);
    for (int64_t left = run.end - 2; left > 0; --left) put(sums.add_column(slide));
    for (int64_t left = run.pixels + 2 - run.end; left > 0; --left) put(sums.skip_column());
  }
}

// Each pixel first gets a vector of sums.
template <int kRows>
void contract(const SlidingRun& run, const float* weights, float* target, PacedFetches& fetches) {
  HWY_ALIGN float sums[(kMostSlidingPixels + 3) * kLanes];
  std::fill_n(sums, (run.pixels + 3) * kLanes, 0.0F);
  convolve<Kind::Contract, kRows>(run, weights, sums, fetches);
  for (int64_t pixel = 0; pixel < run.pixels; pixel += 4) {
    const float* four = sums + pixel * kLanes;
    const auto totals = lane_sums(hn::Load(kFloats, four), hn::Load(kFloats, four + kLanes),
                                  hn::Load(kFloats, four + 2 * kLanes), hn::Load(kFloats, four + 3 * kLanes));
    const hn::FixedTag<float, 4> tag;
    pixel + 4 <= run.pixels ? hn::StoreU(totals, tag, target + pixel)
                            : hn::StoreN(totals, tag, target + pixel, run.pixels - pixel);
  }
}

template <Kind kKind, int kRows>
void correlate(const SlidingRun& run, const float* target, float* weights, PacedFetches& fetches) {
  const int64_t pixels = run.pixels, step = run.channels;
  for (int64_t channel = 0; channel < run.channels; channel += kLanes) {
    fetches.keep_pace(pixels * kRows * 3 * kLanes);
    Slide<kKind, kRows> slide(run, channel);
    Floats sums[kRows][3];  // `= {}` would not zero Neon's vectors.
    HWY_UNROLL(9)
    for (int i = 0; i < kRows * 3; ++i) sums[i / 3][i % 3] = all(0);
    // The pixels that have this column as their left, middle and right one.
    Floats factors[3] = {all(0), all(0), all(0)};
    const float* next = target + channel;
    const auto shift = [&](bool has_pixel) HWY_ATTR {
      factors[2] = factors[1];
      factors[1] = factors[0];
      if (has_pixel) factors[0] = slide.load(std::exchange(next, next + step));
    };
    const auto add_column = [&](bool left, bool middle, bool right) HWY_ATTR {
      HWY_UNROLL(3)
      for (int r = 0; r < kRows; ++r) {
        const Floats source = slide.source(r);
        if (left) sums[r][0] = hn::MulAdd(source, factors[0], sums[r][0]);
        if (middle) sums[r][1] = hn::MulAdd(source, factors[1], sums[r][1]);
        if (right) sums[r][2] = hn::MulAdd(source, factors[2], sums[r][2]);
      }
      slide.next_column();
    };

    shift(true);
    if (run.begin < 1) add_column(true, false, false);
    shift(true);
    if (run.begin < 2) add_column(true, true, false);
    for (int64_t left = pixels - 2; left > 0; --left) {
      shift(true);
      add_column(true, true, true);
    }
    shift(false);
    if (run.end > pixels) add_column(false, true, true);
    shift(false);
    if (run.end > pixels + 1) add_column(false, false, true);

    HWY_UNROLL(9)
    for (int i = 0; i < kRows * 3; ++i) {
      float* total = weights + run.rows[i / 3].weights + i % 3 * run.weights_step + channel;
      slide.store(hn::Add(slide.load(total), sums[i / 3][i % 3]), total);
    }
  }
}

SlidingKernels find_sliding_kernels() {
  using enum Kind;
  return {kHasCheapMasks ? 1 : kLanes,
          {convolve<Depthwise, 1>, convolve<Depthwise, 2>, convolve<Depthwise, 3>},
          {convolve<Expand, 1>, convolve<Expand, 2>, convolve<Expand, 3>},
          {contract<1>, contract<2>, contract<3>},
          {correlate<Depthwise, 1>, correlate<Depthwise, 2>, correlate<Depthwise, 3>},
          {correlate<Expand, 1>, correlate<Expand, 2>, correlate<Expand, 3>}};
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_sliding_kernels);

SlidingKernels sliding_kernels() { return HWY_DYNAMIC_DISPATCH(find_sliding_kernels)(); }

}  // namespace kerata::backends::cpu::simd
#endif
