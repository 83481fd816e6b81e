#include "backends/cpu/simd/bf16.h"

// Not those of targets.h: only the instruction sets that multiply bfloat16.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/bf16.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86 && HWY_NATIVE_DOT_BF16

constexpr auto kHalves = kTag<hwy::bfloat16_t>;

struct OnPairs {
  static HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats sum) {
    Floats unused = all(0);
    return hn::ReorderWidenMulAccumulate(kFloats, hn::BitCast(kHalves, a), hn::BitCast(kHalves, b), sum, unused);
  }
};

void pair_columns(Rows rows, int64_t height, int64_t width, float* out, int64_t stride) {
  for (int64_t row = 0; row < height; ++row, out += stride) {
    const float* source = rows[row];
    for (int64_t i = 0; i < width; i += 2 * kLanes) {
      const int64_t left = width - i;
      const Floats second = left > kLanes ? load_up_to(source + i + kLanes, left - kLanes) : all(0);
      const auto pairs = hn::OrderedDemote2To(kHalves, load_up_to(source + i, left), second);
      store_up_to(hn::BitCast(kFloats, pairs), out + i / 2, (left + 1) / 2);
    }
  }
}

void pair_rows(Rows rows, int64_t height, int64_t width, float* out, int64_t stride) {
  constexpr auto kShorts = kTag<std::uint16_t>;
  const auto place = hn::Iota(kShorts, 0);
  const auto alternating = hn::IndicesFromVec(
      kShorts, hn::OddEven(hn::Add(hn::ShiftRight<1>(place), hn::Set(kShorts, kLanes)), hn::ShiftRight<1>(place)));
  for (int64_t row = 0; row < height; row += 2, out += stride) {
    const float *upper = rows[row], *lower = row + 1 < height ? rows[row + 1] : nullptr;
    for (int64_t i = 0; i < width; i += kLanes) {
      const auto halves = hn::OrderedDemote2To(kHalves, load_up_to(upper + i, width - i),
                                               lower != nullptr ? load_up_to(lower + i, width - i) : all(0));
      const auto pairs = hn::TableLookupLanes(hn::BitCast(kShorts, halves), alternating);
      store_up_to(hn::BitCast(kFloats, pairs), out + i, width - i);
    }
  }
}

std::optional<Bf16> find_bf16() {
  return Bf16{PanelKernels<OnPairs>::dense, PanelKernels<OnPairs>::sparse, pair_columns, pair_rows};
}

#else

std::optional<Bf16> find_bf16() { return std::nullopt; }

#endif

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_bf16);

std::optional<Bf16> bf16() { return HWY_DYNAMIC_DISPATCH(find_bf16)(); }

}  // namespace kerata::backends::cpu::simd
#endif
