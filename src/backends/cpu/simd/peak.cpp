#include "backends/cpu/simd/peak.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/peak.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE void keep(Floats result) { hwy::PreventElision(hn::ReduceSum(kFloats, result)); }

// One argument a chain, so that each stays in a register.
template <class... Chains>
HWY_INLINE double run_chains(std::int64_t rounds, Chains... chains) {
  const Floats factor = all(0.5F), term = all(0.3F);
  for (std::int64_t round = 0; round < rounds; ++round) ((chains = hn::MulAdd(chains, factor, term)), ...);
  Floats sum = all(0);
  ((sum = hn::Add(sum, chains)), ...);
  keep(sum);
  return 2.0 * kLanes * sizeof...(Chains) * static_cast<double>(rounds);
}

// Twelve chains hide the latency of two units, and fit in AVX2's sixteen registers.
double run_multiply_adds(std::int64_t rounds) {
  const auto start = [](int chain) { return hn::Iota(kFloats, chain); };
  return run_chains(rounds, start(0), start(1), start(2), start(3), start(4), start(5), start(6), start(7), start(8),
                    start(9), start(10), start(11));
}

// Four streams at once keep more loads in flight than one does.
void run_reads(const float* values, std::int64_t count) {
  const std::int64_t part = count / 4;
  Floats sum = all(0);
  for (const float* at = values; at < values + part; at += kLanes) {
    const auto load = [&](int stream) { return hn::Load(kFloats, at + stream * part); };
    sum = hn::Add(sum, hn::Add(hn::Add(load(0), load(1)), hn::Add(load(2), load(3))));
  }
  keep(sum);
}

void run_updates(float* values, std::int64_t count) {
  const std::int64_t part = count / 4;
  for (float* first = values; first < values + part; first += kLanes) {
    for (float* at = first; at < values + count; at += part) {
      hn::Store(hn::Add(hn::Load(kFloats, at), all(1)), kFloats, at);
    }
  }
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(run_multiply_adds);
HWY_EXPORT(run_reads);
HWY_EXPORT(run_updates);

double multiply_add_in_registers(std::int64_t rounds) { return HWY_DYNAMIC_DISPATCH(run_multiply_adds)(rounds); }

void read_all(const float* values, std::int64_t count) { HWY_DYNAMIC_DISPATCH(run_reads)(values, count); }

void update_all(float* values, std::int64_t count) { HWY_DYNAMIC_DISPATCH(run_updates)(values, count); }

}  // namespace kerata::backends::cpu::simd
#endif
