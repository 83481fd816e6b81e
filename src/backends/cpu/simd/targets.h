#pragma once

// Comes before any Highway header. Each instruction set costs build time, so these are the ones worth having: AVX-512,
// AVX2 and Neon, and the compiler's baseline for processors with none of them.
#define HWY_DISABLED_TARGETS                                                                                       \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | HWY_NEON_BF16 | \
   HWY_RVV)
