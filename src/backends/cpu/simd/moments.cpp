// A tally holds the sum of its terms' distances from a centre, and that of their squares. The centre moves to the mean
// whenever the count doubles, so it is never far off, and the variance is no small difference of large numbers.

#include "backends/cpu/simd/moments.h"

#include <algorithm>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/moments.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

constexpr auto kCounts = kTag<std::int32_t>;

HWY_INLINE Vector<std::int32_t> load_counts(const float* tally, int64_t lanes) {
  return hn::BitCast(kCounts, load_up_to(tally, lanes));
}

// One vector of a tally's columns.
struct Tally {
  static HWY_INLINE Tally load(const float* at, int64_t stride, int64_t lanes) {
    const Floats count = hn::ConvertTo(kFloats, load_counts(at, lanes));
    const auto has_terms = hn::Gt(count, all(0));
    return {count, hn::IfThenElseZero(has_terms, load_up_to(at + stride, lanes)),
            hn::IfThenElseZero(has_terms, load_up_to(at + 2 * stride, lanes)),
            hn::IfThenElseZero(has_terms, load_up_to(at + 3 * stride, lanes))};
  }

  HWY_INLINE Floats average(Floats total) const { return hn::Div(total, hn::Max(count, all(1))); }
  HWY_INLINE Floats mean() const { return hn::Add(centre, average(sum)); }

  // It stays where `target` is not finite, and squares that have overflowed stay infinite.
  HWY_INLINE void move_to(Floats target) {
    target = hn::IfThenElse(hn::IsFinite(target), target, centre);
    const Floats distance = hn::Sub(target, centre), moved = hn::NegMulAdd(count, distance, sum);
    squares = hn::IfThenElse(hn::IsInf(squares), squares, hn::NegMulAdd(distance, hn::Add(sum, moved), squares));
    sum = moved;
    centre = target;
  }

  Floats count, centre, sum, squares;
};

// An empty column takes its first term as the centre.
HWY_NOINLINE void recentre(float* at, int64_t stride, const float* first_row, int64_t width) {
  for (int64_t i = 0; i < width; i += kLanes) {
    Tally tally = Tally::load(at + i, stride, width - i);
    tally.move_to(hn::IfThenElse(hn::Gt(tally.count, all(0)), tally.mean(), load_up_to(first_row + i, width - i)));
    store_up_to(tally.centre, at + i + stride, width - i);
    store_up_to(tally.sum, at + i + 2 * stride, width - i);
    store_up_to(tally.squares, at + i + 3 * stride, width - i);
  }
}

// Only a single vector may have fewer `lanes` than all.
template <int kVectors>
HWY_INLINE void add_vectors(const float* terms, int64_t height, int64_t stride, float* tally, int64_t tally_stride,
                            int64_t lanes = kLanes) {
  Vector<std::int32_t> counts[kVectors];
  auto doubles = hn::MaskFalse(kCounts);
  HWY_UNROLL(4)
  for (int v = 0; v < kVectors; ++v) {
    const auto before = load_counts(tally + v * kLanes, lanes);
    counts[v] = hn::Add(before, hn::Set(kCounts, static_cast<std::int32_t>(height)));
    doubles = hn::Or(doubles, hn::Gt(hn::Xor(before, counts[v]), before));
  }
  if (kVectors == 1) doubles = hn::And(doubles, hn::FirstN(kCounts, lanes));
  if (HWY_UNLIKELY(!hn::AllFalse(kCounts, doubles))) recentre(tally, tally_stride, terms, kVectors * lanes);

  Floats centres[kVectors], sums[kVectors], squares[kVectors];
  HWY_UNROLL(4)
  for (int v = 0; v < kVectors; ++v) {
    store_up_to(hn::BitCast(kFloats, counts[v]), tally + v * kLanes, lanes);
    centres[v] = load_up_to(tally + tally_stride + v * kLanes, lanes);
    sums[v] = squares[v] = all(0);
  }
  for (int64_t row = 0; row < height; ++row, terms += stride) {
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      const Floats distance = hn::Sub(load_up_to(terms + v * kLanes, lanes), centres[v]);
      sums[v] = hn::Add(sums[v], distance);
      squares[v] = hn::MulAdd(distance, distance, squares[v]);
    }
  }
  HWY_UNROLL(4)
  for (int v = 0; v < kVectors; ++v) {
    float *sum = tally + 2 * tally_stride + v * kLanes, *square = sum + tally_stride;
    store_up_to(hn::Add(load_up_to(sum, lanes), sums[v]), sum, lanes);
    store_up_to(hn::Add(load_up_to(square, lanes), squares[v]), square, lanes);
  }
}

void add(const float* matrix, int64_t height, int64_t width, int64_t stride, float* tally, int64_t tally_stride) {
  // Rows that are far apart are each a stream to the prefetcher, which follows only so many.
  const int64_t most_rows = stride <= 128 ? 32 : 12;
  for (int64_t row = 0; row < height; row += most_rows) {
    const int64_t rows = std::min(most_rows, height - row);
    const float* terms = matrix + row * stride;
    int64_t i = 0;
    for (; i + 4 * kLanes <= width; i += 4 * kLanes) add_vectors<4>(terms + i, rows, stride, tally + i, tally_stride);
    for (; i + 2 * kLanes <= width; i += 2 * kLanes) add_vectors<2>(terms + i, rows, stride, tally + i, tally_stride);
    for (; i < width; i += kLanes) {
      add_vectors<1>(terms + i, rows, stride, tally + i, tally_stride, std::min<int64_t>(width - i, kLanes));
    }
  }
}

void finish(const float* tallies, int64_t count, int64_t width, int64_t stride, float* means, float* variances) {
  for (int64_t i = 0; i < width; i += kLanes) {
    const auto part = [&](int64_t number) HWY_ATTR {
      return Tally::load(tallies + number * Moments::kTallyRows * stride + i, stride, width - i);
    };
    Tally whole{all(0), all(0), all(0), all(0)};
    Floats total = all(0);
    for (int64_t number = 0; number < count; ++number) {
      const Tally tally = part(number);
      whole.count = hn::Add(whole.count, tally.count);
      total = hn::Add(total, hn::MulAdd(tally.count, tally.centre, tally.sum));
    }
    whole.centre = hn::IfThenElseZero(hn::IsFinite(total), whole.average(total));
    for (int64_t number = 0; number < count; ++number) {
      Tally tally = part(number);
      tally.move_to(whole.centre);
      whole.sum = hn::Add(whole.sum, tally.sum);
      whole.squares = hn::Add(whole.squares, tally.squares);
    }
    const Floats mean = whole.mean();
    whole.move_to(mean);
    const Floats variance = maximum(whole.average(whole.squares), all(0));
    store_up_to(mean, means + i, width - i);
    store_up_to(hn::IfThenElse(hn::IsFinite(mean), variance, hn::NaN(kFloats)), variances + i, width - i);
  }
}

Moments find_moments() { return {add, finish}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_moments);

Moments moments() { return HWY_DYNAMIC_DISPATCH(find_moments)(); }

}  // namespace kerata::backends::cpu::simd
#endif
