// Included once for each instruction set.
#if defined(KERATA_SIMD_NONZEROS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERATA_SIMD_NONZEROS_INL_H
#undef KERATA_SIMD_NONZEROS_INL_H
#else
#define KERATA_SIMD_NONZEROS_INL_H
#endif

#include <hwy/highway.h>

#include "backends/cpu/simd/packing.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {

// A kernel that skips zeros is held back by its loads of the panel. So it takes two rows at once, if it has registers
// for both, and loads only once where neither has a zero.
template <int kVectorsOfRow>
inline constexpr int kRowsAtOnce = 2 * kVectorsOfRow + 4 <= HWY_REGISTERS ? 2 : 1;

// Which of those rows have no zero at a position.
template <unsigned kBits>
struct RowSet {
  static constexpr bool has(int row) { return (kBits >> row & 1) != 0; }
};

template <int kRows>
HWY_INLINE bool all_zero(const Nonzeros& nonzeros, std::int64_t row) {
  std::uint64_t any = 0;
  for (std::int64_t i = 0; i < kRows * nonzeros.masks_per_row; ++i) any |= nonzeros.of_row(row)[i];
  return any == 0;
}

// Calls `visit(RowSet, first, bit)` wherever one of `kRows` rows from `row` on is not zero. The position is the sum of
// the last two, of which the first seldom changes.
template <int kRows, class Visit>
HWY_INLINE void for_each_nonzero(const Nonzeros& nonzeros, std::int64_t row, const Visit& visit) {
  for (std::int64_t i = 0; i < nonzeros.masks_per_row; ++i) {
    const auto visit_bits = [&](auto rows, std::uint64_t bits) HWY_ATTR __attribute__((always_inline)) {
      for (; bits != 0; bits &= bits - 1)
        visit(rows, i * Nonzeros::kMaskBits, static_cast<std::int64_t>(hwy::Num0BitsBelowLS1Bit_Nonzero64(bits)));
    };
    const std::uint64_t first = nonzeros.of_row(row)[i];
    if constexpr (kRows == 1) {
      visit_bits(RowSet<0b1>(), first);
    } else {
      const std::uint64_t second = nonzeros.of_row(row + 1)[i];
      visit_bits(RowSet<0b11>(), first & second);
      visit_bits(RowSet<0b01>(), first & ~second);
      visit_bits(RowSet<0b10>(), second & ~first);
    }
  }
}

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
