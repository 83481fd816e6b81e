#include "backends/cpu/simd/narrow_groups.h"

#include <algorithm>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/narrow_groups.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

constexpr int kSums = 4;

// Brings each lane of a row one channel of that lane's group.
class Spread {
 public:
  explicit Spread(const GroupedPixels& pixels) : groups(kLanes / std::max(pixels.depth, pixels.width)) {
    for (int64_t group = 0; group < groups; ++group)
      std::fill_n(first_channels_ + group * pixels.width, pixels.width,
                  static_cast<std::int32_t>(group * pixels.depth));
  }

  HWY_INLINE auto of_channel(int64_t channel) const {
    constexpr auto kInts = kTag<std::int32_t>;
    const auto shift = hn::Set(kInts, static_cast<std::int32_t>(channel));
    return hn::IndicesFromVec(kFloats, hn::Add(hn::LoadU(kInts, first_channels_), shift));
  }

  int64_t groups;  // In a vector.

 private:
  std::int32_t first_channels_[kLanes] = {};
};

// A pixel beyond the last repeats the last, and so stores the same sums again.
void convolve(const GroupedPixels& shared, const float* weights, int64_t stride, float* out,
              const std::int32_t* sum_offsets) {
  const GroupedPixels pixels = shared;  // The compiler can keep a copy in registers.
  const Spread spread(pixels);
  for (int64_t first = 0; first < pixels.count; first += kSums) {
    const float* sources[kSums];
    float* targets[kSums];
    HWY_UNROLL(4)
    for (int r = 0; r < kSums; ++r) {
      const int64_t pixel = std::min(first + r, pixels.count - 1);
      sources[r] = pixels.first + pixels.offsets[pixel];
      targets[r] = out + sum_offsets[pixel];
    }
    for (int64_t group = 0; group < pixels.groups; group += spread.groups) {
      const int64_t groups = std::min(spread.groups, pixels.groups - group);
      const int64_t column = group * pixels.width, columns = groups * pixels.width;
      Floats channels[kSums], sums[kSums];
      HWY_UNROLL(4)
      for (int r = 0; r < kSums; ++r) {
        channels[r] = load_up_to(sources[r] + group * pixels.depth, groups * pixels.depth);
        sums[r] = load_up_to(targets[r] + column, columns);
      }
      for (int64_t channel = 0; channel < pixels.depth; ++channel) {
        const Floats weight = load_up_to(weights + channel * stride + column, columns);
        const auto lanes = spread.of_channel(channel);
        HWY_UNROLL(4)
        for (int r = 0; r < kSums; ++r) sums[r] = hn::MulAdd(hn::TableLookupLanes(channels[r], lanes), weight, sums[r]);
      }
      HWY_UNROLL(4)
      for (int r = 0; r < kSums; ++r) store_up_to(sums[r], targets[r] + column, columns);
    }
  }
}

// Likewise, a channel beyond the last repeats the last.
void correlate(const GroupedPixels& shared, const float* gradient, int64_t stride, float* out) {
  const GroupedPixels pixels = shared;
  const Spread spread(pixels);
  for (int64_t group = 0; group < pixels.groups; group += spread.groups) {
    const int64_t groups = std::min(spread.groups, pixels.groups - group);
    const int64_t column = group * pixels.width, columns = groups * pixels.width;
    const float* sources = pixels.first + group * pixels.depth;
    for (int64_t first = 0; first < pixels.depth; first += kSums) {
      decltype(spread.of_channel(0)) lanes[kSums];
      float* targets[kSums];
      Floats sums[kSums];
      HWY_UNROLL(4)
      for (int r = 0; r < kSums; ++r) {
        const int64_t channel = std::min(first + r, pixels.depth - 1);
        lanes[r] = spread.of_channel(channel);
        targets[r] = out + channel * stride + column;
        sums[r] = load_up_to(targets[r], columns);
      }
      for (int64_t i = 0; i < pixels.count; ++i) {
        const Floats channels = load_up_to(sources + pixels.offsets[i], groups * pixels.depth);
        const Floats row = load_up_to(gradient + i * stride + column, columns);
        HWY_UNROLL(4)
        for (int r = 0; r < kSums; ++r) sums[r] = hn::MulAdd(hn::TableLookupLanes(channels, lanes[r]), row, sums[r]);
      }
      HWY_UNROLL(4)
      for (int r = 0; r < kSums; ++r) store_up_to(sums[r], targets[r], columns);
    }
  }
}

NarrowGroups find_narrow_groups() { return {convolve, correlate}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_narrow_groups);

NarrowGroups narrow_groups() { return HWY_DYNAMIC_DISPATCH(find_narrow_groups)(); }

}  // namespace kerata::backends::cpu::simd
#endif
