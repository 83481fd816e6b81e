#include "backends/cpu/simd/attention.h"

#include <limits>

#include "backends/cpu/simd/targets.h"
#include "graph/attention.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/attention.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

static_assert(kScoreAlignment % kLanes == 0);

// Multiplies each element whose flag is set, and replaces the others.
HWY_NOINLINE void keep_flagged(float* row, Span keys, const std::uint8_t* flags, float factor, float otherwise) {
  constexpr hn::Rebind<std::uint8_t, decltype(kFloats)> kBytes;
  for (int64_t i = keys.begin; i < keys.end; i += kLanes) {
    const auto bytes =
        HWY_LIKELY(i + kLanes <= keys.end) ? hn::LoadU(kBytes, flags + i) : hn::LoadN(kBytes, flags + i, keys.end - i);
    const auto is_clear = hn::Eq(hn::PromoteTo(kTag<std::uint32_t>, bytes), hn::Zero(kTag<std::uint32_t>));
    const Floats scaled = hn::Mul(hn::Load(kFloats, row + i), all(factor));
    hn::Store(hn::IfThenElse(hn::RebindMask(kFloats, is_clear), all(otherwise), scaled), kFloats, row + i);
  }
}

// `slopes` may be null.
HWY_NOINLINE void cap_scores(float* scores, Span keys, float cap, float* slopes) {
  for (int64_t i = keys.begin; i < keys.end; i += kLanes) {
    const Floats share = hyperbolic_tangent(hn::Div(hn::Load(kFloats, scores + i), all(cap)));
    hn::Store(hn::Mul(share, all(cap)), kFloats, scores + i);
    if (slopes != nullptr) hn::Store(hn::NegMulAdd(share, share, all(1)), kFloats, slopes + i);
  }
}

// From the product to what goes into the softmax.
HWY_INLINE void finish_scores(const ScoreBlock& block, const ScoreRow& row, float* scores, float* slopes) {
  const Span keys = row.keys;
  if (block.is_capped) cap_scores(scores, keys, block.cap, slopes);
  for (int64_t i = keys.begin; row.bias != nullptr && i < keys.end; i += kLanes) {
    hn::Store(hn::Add(hn::Load(kFloats, scores + i), load_up_to(row.bias + i, keys.end - i)), kFloats, scores + i);
  }
  if (row.visible != nullptr) keep_flagged(scores, keys, row.visible, 1, graph::attention::kHiddenScore);
  fill_tail(scores, keys.end, -kInfinity);
}

// From the softmax to what weighs the values.
HWY_INLINE void thin_weights(const ScoreBlock& block, const ScoreRow& row, float* weights) {
  if (row.visible != nullptr && block.gives_zeros) keep_flagged(weights, row.keys, row.visible, 1, 0);
  if (row.kept != nullptr) keep_flagged(weights, row.keys, row.kept, block.kept_factor, 0);
}

HWY_INLINE void clear_around(Span own, Span whole, float* row) {
  if (own.empty()) own = {whole.begin, whole.begin};
  for (int64_t i = whole.begin; i < own.begin; i += kLanes) hn::Store(all(0), kFloats, row + i);
  for (int64_t i = (own.end + kLanes - 1) & -int64_t{kLanes}; i < whole.end; i += kLanes) {
    hn::Store(all(0), kFloats, row + i);
  }
}

// In two rounds, so that no row waits for its own peak.
void weigh(const ScoreBlock& block, Softmax* softmax, float* sums, int64_t sums_stride) {
  for (int64_t r = 0; r < std::ssize(block.rows); ++r) {
    const ScoreRow& row = block.rows[r];
    if (row.keys.empty()) continue;
    float* scores = block.scores + r * block.stride;
    finish_scores(block, row, scores, nullptr);
    const float before = softmax[r].peak, least = std::max(before, std::numeric_limits<float>::lowest());
    softmax[r].peak = largest_of(scores + row.keys.begin, row.keys.size(), least);
    if (before == -kInfinity || before == softmax[r].peak) continue;
    const Floats factor = power_below_one(all(before - softmax[r].peak));
    softmax[r].total *= hn::GetLane(factor);
    for (int64_t i = r * sums_stride; i < (r + 1) * sums_stride; i += kLanes) {
      hn::Store(hn::Mul(hn::Load(kFloats, sums + i), factor), kFloats, sums + i);
    }
  }
  for (int64_t r = 0; r < std::ssize(block.rows); ++r) {
    const ScoreRow& row = block.rows[r];
    float* scores = block.scores + r * block.stride;
    clear_around(row.keys, block.keys, scores);
    if (row.keys.empty()) continue;
    softmax[r].total += to_powers(scores + row.keys.begin, row.keys.size(), softmax[r].peak);
    thin_weights(block, row, scores);
  }
}

void differentiate(const ScoreBlock& block, const Softmax* softmax, const float* means, float* all_gradients,
                   float* slopes) {
  for (int64_t r = 0; r < std::ssize(block.rows); ++r) {
    const ScoreRow& row = block.rows[r];
    const Span keys = row.keys;
    float *scores = block.scores + r * block.stride, *gradients = all_gradients + r * block.stride;
    clear_around(keys, block.keys, scores);
    clear_around(keys, block.keys, gradients);
    if (keys.empty()) continue;
    finish_scores(block, row, scores, slopes);
    if (row.kept != nullptr) keep_flagged(gradients, keys, row.kept, block.kept_factor, 0);

    const Floats peak = all(softmax[r].peak), share = all(1 / softmax[r].total), mean = all(means[r]);
    for (int64_t i = keys.begin; i < keys.end; i += kLanes) {
      const Floats weight = hn::Mul(power_below_one(hn::Sub(hn::Load(kFloats, scores + i), peak)), share);
      hn::Store(weight, kFloats, scores + i);
      hn::Store(hn::Mul(weight, hn::Sub(hn::Load(kFloats, gradients + i), mean)), kFloats, gradients + i);
    }

    thin_weights(block, row, scores);
    if (row.visible != nullptr) keep_flagged(gradients, keys, row.visible, 1, 0);
    for (int64_t i = keys.begin; row.bias_gradient != nullptr && i < keys.end; i += kLanes) {
      store_up_to(hn::Load(kFloats, gradients + i), row.bias_gradient + i, keys.end - i);
    }
    for (int64_t i = keys.begin; block.is_capped && i < keys.end; i += kLanes) {
      hn::Store(hn::Mul(hn::Load(kFloats, gradients + i), hn::Load(kFloats, slopes + i)), kFloats, gradients + i);
    }
    fill_tail(gradients, keys.end, 0);
  }
}

// Calls `work(first, left)` for each vector. The compiler knows `left` for all but the last few.
template <class Work>
HWY_INLINE void for_each_vector(int64_t count, const Work& work) {
  int64_t i = 0;
  for (; i + int64_t{4} * kLanes <= count; i += int64_t{4} * kLanes) {
    HWY_UNROLL(4)
    for (int j = 0; j < 4 * kLanes; j += kLanes) work(i + j, kLanes);
  }
  for (; i < count; i += kLanes) work(i, count - i);
}

bool scale(const float* from, int64_t count, float factor, float* to) {
  Floats faults = all(0);
  // A last vector that overlaps the one before is faster than a partial one.
  const int64_t whole = count < kLanes ? count : count & -int64_t{kLanes};
  const auto work = [&](int64_t i, int64_t left) HWY_ATTR __attribute__((always_inline)) {
    const Floats x = hn::Mul(load_up_to(from + i, left), all(factor));
    store_up_to(x, to + i, left);
    faults = hn::Or(faults, hn::Mul(x, all(0)));
  };
  for_each_vector(whole, work);
  if (whole < count) work(count - kLanes, kLanes);
  return hn::AllFalse(kFloats, hn::IsNaN(faults));
}

void scale_and_add(const float* from, int64_t count, float factor, const float* added, float* to) {
  for_each_vector(count, [&](int64_t i, int64_t left) HWY_ATTR __attribute__((always_inline)) {
    store_up_to(hn::MulAdd(load_up_to(from + i, left), all(factor), load_up_to(added + i, left)), to + i, left);
  });
}

float dot(const float* a, const float* b, int64_t count) {
  Floats sum = all(0);
  for_each_vector(count, [&](int64_t i, int64_t left) HWY_ATTR __attribute__((always_inline)) {
    sum = hn::MulAdd(load_up_to(a + i, left), load_up_to(b + i, left), sum);
  });
  return hn::ReduceSum(kFloats, sum);
}

void intersect(const std::uint8_t* mask, int64_t count, std::uint8_t* flags) {
  constexpr hn::FixedTag<std::uint8_t, 16> kBytes;
  int64_t i = 0;
  for (; i + 16 <= count; i += 16) {
    hn::StoreU(hn::Min(hn::LoadU(kBytes, flags + i), hn::LoadU(kBytes, mask + i)), kBytes, flags + i);
  }
  for (; i < count; ++i) flags[i] = std::min(flags[i], mask[i]);
}

AttentionRows find_attention_rows() { return {weigh, differentiate, scale, scale_and_add, dot, intersect}; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_attention_rows);

AttentionRows attention_rows() { return HWY_DYNAMIC_DISPATCH(find_attention_rows)(); }

}  // namespace kerata::backends::cpu::simd
#endif
