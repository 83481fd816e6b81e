// Included once for each instruction set.
#if defined(KERATA_SIMD_INSTRUCTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERATA_SIMD_INSTRUCTION_INL_H
#undef KERATA_SIMD_INSTRUCTION_INL_H
#else
#define KERATA_SIMD_INSTRUCTION_INL_H
#endif

#include <hwy/highway.h>

#include "backends/cpu/simd/elementwise.h"
#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {

// `Lambda` takes `kArity` vectors of T, and returns a vector of any 32-bit type.
template <class T, int kArity, bool kUnroll, class Lambda>
void map_vectors(const Instruction& instruction, std::byte* const* addresses, std::int64_t count) {
  constexpr auto d = kTag<T>;
  const auto* a = reinterpret_cast<const T*>(addresses[instruction.operands[0]]);
  const auto* b = reinterpret_cast<const T*>(addresses[instruction.operands[1]]);
  const auto* c = reinterpret_cast<const T*>(addresses[instruction.operands[2]]);
  auto* out = reinterpret_cast<T*>(addresses[instruction.result]);
  const std::array<std::int64_t, 3> steps{instruction.steps[0], instruction.steps[1], instruction.steps[2]};
  const auto apply = [&](int i) HWY_ATTR {
    if constexpr (kArity == 1) {
      hn::StoreU(hn::BitCast(d, Lambda{}(hn::LoadU(d, a + i))), d, out + i);
    } else if constexpr (kArity == 2) {
      hn::StoreU(hn::BitCast(d, Lambda{}(hn::LoadU(d, a + i), hn::LoadU(d, b + i))), d, out + i);
    } else {
      hn::StoreU(hn::BitCast(d, Lambda{}(hn::LoadU(d, a + i), hn::LoadU(d, b + i), hn::LoadU(d, c + i))), d, out + i);
    }
  };
  for (const T* end = out + count; out < end; out += kGranule, a += steps[0], b += steps[1], c += steps[2]) {
    if constexpr (kUnroll) {
      HWY_UNROLL(4)
      for (int i = 0; i < kGranule; i += kLanes) apply(i);
    } else {
      HWY_UNROLL(1)
      for (int i = 0; i < kGranule; i += kLanes) apply(i);
    }
  }
}

template <class T, class Lambda>
Function unary(Lambda /*lambda*/) {
  return &map_vectors<T, 1, true, Lambda>;
}

template <class T, class Lambda>
Function binary(Lambda /*lambda*/) {
  return &map_vectors<T, 2, true, Lambda>;
}

using Words = Vector<std::uint32_t>;
inline constexpr auto kWords = kTag<std::uint32_t>;

// Highway's name for a 16-bit float, in as many lanes as there are words.
template <class Half>
inline constexpr hn::Rebind<std::conditional_t<std::is_same_v<Half, Float16>, hwy::float16_t, hwy::bfloat16_t>,
                            hn::ScalableTag<float>>
    kHalves;
inline constexpr hn::Rebind<std::uint16_t, hn::ScalableTag<float>> kHalfBits;

// In a register, a narrow integer is an int32.
template <class T>
using Held = std::conditional_t<is_integer(dtype_of<T>) && sizeof(T) < 4, std::int32_t, T>;

// The numbers in a register of such a type, in the type that they are computed in.
template <class T>
HWY_INLINE auto numbers_in(Words words) {
  if constexpr (std::is_class_v<T>) {
    const Floats x = hn::PromoteTo(kFloats, hn::BitCast(kHalves<T>, hn::TruncateTo(kHalfBits, words)));
    if constexpr (!std::is_same_v<T, Float16>) return x;
    // On a processor with no instruction for it, Highway takes an infinity or a NaN for a number beyond the largest.
    return hn::IfThenElse(hn::Ge(hn::Abs(x), all(0x1p16F)), hn::Or(x, hn::Inf(kFloats)), x);
  } else if constexpr (std::is_same_v<T, bool>) {
    return hn::BitCast(kTag<std::int32_t>, hn::ShiftRight<31>(words));
  } else {
    return hn::BitCast(kTag<T>, words);
  }
}

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
