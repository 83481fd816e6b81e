#include "backends/cpu/simd/logits.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/logits.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

void find_best(const float* logits, int64_t count, LogitsSummary& summary) {
  // From the end, so that the first one stays.
  const Floats none = all(static_cast<float>(count));
  Floats peak_at = none, nan_at = none;
  for (int64_t i = (count - 1) & -int64_t{kLanes}; i >= 0; i -= kLanes) {
    const Floats x = hn::Load(kFloats, logits + i), place = all(static_cast<float>(i));
    peak_at = hn::IfThenElse(hn::Eq(x, all(summary.peak)), place, peak_at);
    nan_at = hn::IfThenElse(hn::IsNaN(x), place, nan_at);
  }
  summary.has_nan = !hn::AllTrue(kFloats, hn::Eq(nan_at, none));
  const Floats places = hn::Add(summary.has_nan ? nan_at : peak_at, hn::Iota(kFloats, 0));
  summary.best = static_cast<std::int32_t>(hn::ReduceMin(kFloats, places));
}

LogitsSummary exponentiate(float* logits, const float* bias, int64_t count, bool finds_best) {
  HWY_UNROLL(4)
  for (int64_t i = 0; i < count; i += kLanes) {
    hn::Store(hn::Add(hn::Load(kFloats, logits + i), hn::Load(kFloats, bias + i)), kFloats, logits + i);
  }
  fill_tail(logits, count, -kInfinity);
  LogitsSummary summary{.peak = largest_of(logits, count, -kInfinity)};
  if (finds_best) find_best(logits, count, summary);
  summary.total = to_powers(logits, count, std::max(summary.peak, std::numeric_limits<float>::lowest()));
  return summary;
}

void scale(float* powers, int64_t count, float factor, float* sums) {
  HWY_UNROLL(4)
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats scaled = hn::Mul(hn::Load(kFloats, powers + i), all(factor));
    hn::Store(scaled, kFloats, powers + i);
    hn::Store(hn::Add(hn::Load(kFloats, sums + i), scaled), kFloats, sums + i);
  }
}

void add_up(const float* first, int64_t arrays, int64_t stride, int64_t count, float* sum) {
  // A stretch of one array at a time, since many that are read side by side may share a cache set.
  constexpr int64_t kStretch = 2048;
  for (int64_t begin = 0; begin < count; begin += kStretch) {
    const int64_t end = std::min(begin + kStretch, count);
    std::copy(first + begin, first + end, sum + begin);
    for (int64_t array = 1; array < arrays; ++array) {
      for (int64_t i = begin; i < end; i += kLanes) {
        store_up_to(hn::Add(load_up_to(sum + i, end - i), load_up_to(first + array * stride + i, end - i)), sum + i,
                    end - i);
      }
    }
  }
}

Logits find_logits() { return {exponentiate, scale, add_up}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_logits);

Logits logits() { return HWY_DYNAMIC_DISPATCH(find_logits)(); }

}  // namespace kerata::backends::cpu::simd
#endif
