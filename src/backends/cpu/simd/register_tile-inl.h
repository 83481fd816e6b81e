// Included once for each instruction set.
#if defined(KERATA_SIMD_REGISTER_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERATA_SIMD_REGISTER_TILE_INL_H
#undef KERATA_SIMD_REGISTER_TILE_INL_H
#else
#define KERATA_SIMD_REGISTER_TILE_INL_H
#endif

#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

// The innermost step of a dense product. A core that shares its front end with another thread runs it as fast as it
// has few instructions, so the compiler is kept from adding any when it is unrolled.
HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {

// Makes the compiler forget what it knows of an index or an address, so that it derives no more counters from it.
template <class T>
HWY_INLINE void make_opaque(T& value) {
  asm volatile("" : "+r"(value));
}

// Otherwise x86's last multiply-add of a factor overwrites it, and the sum must later be moved back to its register.
HWY_INLINE void keep_until_here([[maybe_unused]] Floats factor) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("" : : "v"(factor.raw));
#endif
}

struct OnFloats {
  static HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats sum) { return hn::MulAdd(a, b, sum); }
};

// Adds `right` times element `index + kAhead` of each row to that row's sums.
template <class Arithmetic, int kAhead, int kRows, int kVectors>
HWY_INLINE void add_outer_product(const float* const (&rows)[kRows], std::int64_t& index,
                                  const Floats (&right)[kVectors], Floats (&sums)[kRows][kVectors]) {
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    if constexpr (kAhead > 0) make_opaque(index);
    const Floats left = all((rows[r] + index)[kAhead]);
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) sums[r][v] = Arithmetic::multiply_add(left, right[v], sums[r][v]);
    if constexpr (kRows > 1) keep_until_here(left);
  }
  if constexpr (kRows > 1) {
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) keep_until_here(right[v]);
  }
}

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
