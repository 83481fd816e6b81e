#include "backends/cpu/simd/thin.h"

#include <algorithm>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/thin.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/lane_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

enum class Source { Pixel, Number };

// Some vectors of a pixel's channels. Only a block of one vector may reach beyond the last channel.
template <int kVectors>
struct Channels {
  HWY_INLINE bool fit() const { return left >= (kVectors == 1 ? 1 : kVectors * kLanes); }
  HWY_INLINE void advance() {
    first += kVectors * kLanes;
    left -= kVectors * kLanes;
  }
  HWY_INLINE Channels<kVectors / 2> narrower() const { return {first, left}; }

  HWY_INLINE Floats load(const float* pixel, int v) const {
    return load_up_to(pixel + first + v * kLanes, kVectors == 1 ? left : kLanes);
  }
  HWY_INLINE void store(Floats value, float* pixel, int v) const {
    store_up_to(value, pixel + first + v * kLanes, kVectors == 1 ? left : kLanes);
  }
  template <Source kSource>
  HWY_INLINE Floats load_source(const float* source, int v) const {
    return kSource == Source::Number ? all(*source) : load(source, v);
  }

  int64_t first, left;
};

template <int kRows, int kVectors>
HWY_INLINE void clear(Floats (&sums)[kRows][kVectors]) {
  HWY_UNROLL(32)
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = all(0);
}

template <Source kSource, int kPixels, int kWidth, int kVectors>
HWY_INLINE void add_taps(const TapRun& run, int64_t pixel, Channels<kVectors> channels, const float* weights,
                         Floats (&sums)[kPixels][kWidth]) {
  const int64_t step = run.source_step;
  for (const Tap& tap : run.taps) {
    Floats row[kVectors];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) row[v] = channels.load(weights + tap.weights, v);
    HWY_UNROLL(8)
    for (int p = 0; p < kPixels; ++p) {
      const float* source = tap.source + (pixel + p) * step;
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v)
        sums[p][v] = hn::MulAdd(channels.template load_source<kSource>(source, v), row[v], sums[p][v]);
    }
  }
}

// Where the tiles of a run start. The last one ends with the run, and so may compute some pixels again.
template <int kPixels>
HWY_INLINE int64_t tile_start(int64_t pixel, int64_t end) {
  return std::min(pixel, end - kPixels);
}

template <Source kSource, int kPixels, int kVectors>
HWY_INLINE void convolve_channels(const TapRun& run, int64_t pixel, Channels<kVectors> channels, const float* weights,
                                  float* target, PacedFetches& fetches) {
  const int64_t step = run.target_step;
  for (; channels.fit(); channels.advance()) {
    fetches.keep_pace(std::ssize(run.taps) * kPixels * kVectors * kLanes);
    Floats sums[kPixels][kVectors];
    clear(sums);
    add_taps<kSource>(run, pixel, channels, weights, sums);
    HWY_UNROLL(32)
    for (int i = 0; i < kPixels * kVectors; ++i)
      channels.store(sums[i / kVectors][i % kVectors], target + (pixel + i / kVectors) * step, i % kVectors);
  }
  if constexpr (kVectors > 1)
    convolve_channels<kSource, kPixels>(run, pixel, channels.narrower(), weights, target, fetches);
}

// The pixels that whole tiles take, if the last of those may overlap the one before it.
template <int kPixels>
HWY_INLINE int64_t tiled_pixels(int64_t pixels) {
  const int64_t rest = pixels % kPixels;
  return pixels < kPixels || 2 * rest <= kPixels ? pixels - rest : pixels;
}

template <Source kSource, int kPixels>
void convolve(const TapRun& given, const float* weights, float* target, PacedFetches& fetches) {
  const TapRun run = given;
  const int64_t tiled = tiled_pixels<kPixels>(run.pixels);
  for (int64_t pixel = 0; pixel < tiled; pixel += kPixels) {
    convolve_channels<kSource, kPixels>(run, tile_start<kPixels>(pixel, tiled),
                                        Channels<HWY_REGISTERS / 8>{0, run.wide}, weights, target, fetches);
  }
  for (int64_t pixel = tiled; pixel < run.pixels; ++pixel)
    convolve_channels<kSource, 1>(run, pixel, Channels<4>{0, run.wide}, weights, target, fetches);
}

template <int kPixels>
HWY_INLINE void contract_tile(const TapRun& run, int64_t pixel, const float* weights, float* target,
                              PacedFetches& fetches) {
  fetches.keep_pace(std::ssize(run.taps) * kPixels * run.wide * run.thin);
  for (int64_t j = 0; j < run.thin; ++j, weights += run.wide) {
    Floats sums[kPixels][2];
    clear(sums);
    Channels<2> pairs{0, run.wide};
    for (; pairs.fit(); pairs.advance()) add_taps<Source::Pixel>(run, pixel, pairs, weights, sums);
    for (Channels<1> rest = pairs.narrower(); rest.fit(); rest.advance())
      add_taps<Source::Pixel>(run, pixel, rest, weights, sums);

    Floats lanes[4];
    HWY_UNROLL(4)
    for (int p = 0; p < 4; ++p) lanes[p] = hn::Add(sums[p % kPixels][0], sums[p % kPixels][1]);
    const auto totals = lane_sums(lanes[0], lanes[1], lanes[2], lanes[3]);
    HWY_UNROLL(4)
    for (int p = 0; p < kPixels; ++p) target[(pixel + p) * run.target_step + j] = hn::ExtractLane(totals, p);
  }
}

void contract(const TapRun& given, const float* weights, float* target, PacedFetches& fetches) {
  constexpr int kPixels = 4;
  const TapRun run = given;
  const int64_t tiled = tiled_pixels<kPixels>(run.pixels);
  for (int64_t pixel = 0; pixel < tiled; pixel += kPixels)
    contract_tile<kPixels>(run, tile_start<kPixels>(pixel, tiled), weights, target, fetches);
  for (int64_t pixel = tiled; pixel < run.pixels; ++pixel) contract_tile<1>(run, pixel, weights, target, fetches);
}

template <Source kSource, int kTaps, int kVectors>
HWY_INLINE void correlate_tile(const TapRun& run, const Tap* taps, Channels<kVectors> channels, const float* target,
                               float* weights, PacedFetches& fetches) {
  Floats sums[kTaps][kVectors];
  clear(sums);
  fetches.keep_pace(run.pixels * kTaps * kVectors * kLanes);
  for (int64_t pixel = 0, at = 0; pixel < run.pixels; ++pixel, at += run.source_step, target += run.target_step) {
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      const Floats factor = channels.load(target, v);
      HWY_UNROLL(4)
      for (int t = 0; t < kTaps; ++t)
        sums[t][v] = hn::MulAdd(channels.template load_source<kSource>(taps[t].source + at, v), factor, sums[t][v]);
    }
  }
  HWY_UNROLL(16)
  for (int i = 0; i < kTaps * kVectors; ++i) {
    float* row = weights + taps[i / kVectors].weights;
    const int v = i % kVectors;
    channels.store(hn::Add(channels.load(row, v), sums[i / kVectors][v]), row, v);
  }
}

template <Source kSource, int kVectors>
HWY_INLINE void correlate_channels(const TapRun& run, Channels<kVectors> channels, const float* target, float* weights,
                                   PacedFetches& fetches) {
  constexpr int kTaps = 3;
  for (; channels.fit(); channels.advance()) {
    const Tap *tap = run.taps.data(), *end = tap + run.taps.size();
    for (; end - tap >= kTaps; tap += kTaps)
      correlate_tile<kSource, kTaps>(run, tap, channels, target, weights, fetches);
    for (; tap < end; ++tap) correlate_tile<kSource, 1>(run, tap, channels, target, weights, fetches);
  }
  if constexpr (kVectors > 1) correlate_channels<kSource>(run, channels.narrower(), target, weights, fetches);
}

template <Source kSource>
void correlate(const TapRun& given, const float* target, float* weights, PacedFetches& fetches) {
  const TapRun run = given;
  correlate_channels<kSource>(run, Channels<4>{0, run.wide}, target, weights, fetches);
}

ThinKernels find_thin_kernels() {
  return {convolve<Source::Pixel, 4>, convolve<Source::Number, 6>, contract, correlate<Source::Pixel>,
          correlate<Source::Number>};
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_thin_kernels);

ThinKernels thin_kernels() { return HWY_DYNAMIC_DISPATCH(find_thin_kernels)(); }

}  // namespace kerata::backends::cpu::simd
#endif
