#include "backends/cpu/simd/winograd.h"

#include "backends/cpu/simd/targets.h"
#include "backends/cpu/simd/winograd_matrices.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

// The weights are constants once the loops are unrolled, so a zero costs nothing and a one costs no multiplication.
template <std::size_t kCount>
HWY_INLINE Floats weighted_sum(const std::array<float, kCount>& weights, const Floats* values) {
  int first = 0;
  HWY_UNROLL(8)
  for (int i = 1; i < static_cast<int>(kCount); ++i) first = weights[first] == 0 || weights[i] == 1 ? i : first;
  Floats sum = weights[first] == 1 ? values[first] : hn::Mul(all(weights[first]), values[first]);
  HWY_UNROLL(8)
  for (int i = 0; i < static_cast<int>(kCount); ++i) {
    if (i == first || weights[i] == 0) continue;
    sum = weights[i] == 1    ? hn::Add(sum, values[i])
          : weights[i] == -1 ? hn::Sub(sum, values[i])
                             : hn::MulAdd(all(weights[i]), values[i], sum);
  }
  return sum;
}

// M X M^T, for a vector's worth of channels.
template <auto kMatrix, bool kWholeVector>
HWY_INLINE void transform_square(const SourceSquares& source, const TargetSquares& target, int64_t channel,
                                 int64_t lanes) {
  constexpr int kOut = kMatrix.size(), kIn = kMatrix[0].size();
  Floats halfway[kOut][kIn];
  HWY_UNROLL(8)
  for (int x = 0; x < kIn; ++x) {
    const bool inside = x >= source.first_column && x < source.end_column;
    Floats column[kIn];
    HWY_UNROLL(8)
    for (int y = 0; y < kIn; ++y) {
      const float* pixel = source.corner + (y * source.row_stride + x * source.column_stride + channel);
      column[y] = HWY_LIKELY(inside && y >= source.first_row && y < source.end_row)
                      ? load_up_to(pixel, kWholeVector ? kLanes : lanes)
                      : all(0);
    }
    HWY_UNROLL(8)
    for (int y = 0; y < kOut; ++y) halfway[y][x] = weighted_sum(kMatrix[y], column);
  }
  HWY_UNROLL(8)
  for (int y = 0; y < kOut; ++y) {
    HWY_UNROLL(8)
    for (int x = 0; x < kOut; ++x) {
      float* pixel = target.corner + (y * target.row_stride + x * target.column_stride + channel);
      store_up_to(weighted_sum(kMatrix[x], halfway[y]), pixel, kWholeVector ? kLanes : lanes);
    }
  }
}

template <auto kMatrix>
HWY_NOINLINE void transform_last_channels(const SourceSquares& source, const TargetSquares& target, int64_t channel,
                                          int64_t lanes) {
  transform_square<kMatrix, false>(source, target, channel, lanes);
}

template <auto kMatrix>
void transform(const SourceSquares& first_source, const TargetSquares& first_target, int64_t squares,
               int64_t channels) {
  SourceSquares source = first_source;
  TargetSquares target = first_target;
  for (; squares > 0; --squares) {
    int64_t channel = 0;
    for (; channel + kLanes <= channels; channel += kLanes) {
      transform_square<kMatrix, true>(source, target, channel, kLanes);
    }
    if (channel < channels) {
      transform_last_channels<kMatrix>(SourceSquares(source), TargetSquares(target), channel, channels - channel);
    }
    source.corner += source.square_stride;
    source.first_column -= source.columns_per_square;
    source.end_column -= source.columns_per_square;
    target.corner += target.square_stride;
  }
}

template <class Tiles>
WinogradTransforms transforms_of() {
  return {.size = Tiles::kA[0].size(),
          .span = Tiles::kA.size(),
          .of_input = transform<Tiles::kB>,
          .of_kernel = transform<Tiles::kG>,
          .of_result_gradient = transform<Tiles::kA>,
          .to_result = transform<transposed(Tiles::kA)>,
          .to_kernel_gradient = transform<transposed(Tiles::kG)>};
}

WinogradTransforms find_transforms(int size) {
  return size == 2 ? transforms_of<TilesOfTwo>() : transforms_of<TilesOfFour>();
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_transforms);

WinogradTransforms winograd_transforms(int size) { return HWY_DYNAMIC_DISPATCH(find_transforms)(size); }

}  // namespace kerata::backends::cpu::simd
#endif
