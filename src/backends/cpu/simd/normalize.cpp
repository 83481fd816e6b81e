#include "backends/cpu/simd/normalize.h"

#include <cmath>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/normalize.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using std::int64_t;

// `term` must make 0 of what `fill` is.
template <class Term>
HWY_INLINE float sum_along(const float* row, int64_t width, Floats fill, const Term& term) {
  Floats even = all(0), odd = all(0);
  int64_t i = 0;
  for (; i + 2 * int64_t{kLanes} <= width; i += 2 * int64_t{kLanes}) {
    even = hn::Add(even, term(hn::LoadU(kFloats, row + i)));
    odd = hn::Add(odd, term(hn::LoadU(kFloats, row + i + kLanes)));
  }
  for (; i < width; i += kLanes) even = hn::Add(even, term(hn::LoadNOr(fill, kFloats, row + i, width - i)));
  return hn::ReduceSum(kFloats, hn::Add(even, odd));
}

void normalize_rows(const RowNormalization& given) {
  constexpr float kShrink = 0x1p-80F;  // For a row whose squares overflow.
  const auto [rows, out, height, width, scale, offset, epsilon] = given;
  const auto count = static_cast<float>(width);
  for (int64_t first = 0; first < height * width; first += width) {
    const float* row = rows + first;
    const Floats mean =
        all(offset == nullptr ? 0 : sum_along(row, width, all(0), [](Floats x) HWY_ATTR { return x; }) / count);
    float shrink = 1;
    const auto square = [&](Floats x) HWY_ATTR {
      const Floats distance = hn::Mul(hn::Sub(x, mean), all(shrink));
      return hn::Mul(distance, distance);
    };
    float squares = sum_along(row, width, mean, square);
    if (HWY_UNLIKELY(std::isinf(squares))) {
      shrink = kShrink;
      squares = sum_along(row, width, mean, square);
    }
    const Floats small = all(shrink), stretch = all(1 / std::sqrt(squares / count + epsilon * shrink * shrink));
    for (int64_t i = 0; i < width; i += kLanes) {
      const Floats unit = hn::Mul(hn::Mul(hn::Sub(load_up_to(row + i, width - i), mean), small), stretch);
      const Floats shift = offset == nullptr ? all(0) : load_up_to(offset + i, width - i);
      store_up_to(hn::MulAdd(unit, load_up_to(scale + i, width - i), shift), out + first + i, width - i);
    }
  }
}

NormalizeRows find_row_normalizer() { return normalize_rows; }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_row_normalizer);

NormalizeRows row_normalizer() { return HWY_DYNAMIC_DISPATCH(find_row_normalizer)(); }

}  // namespace kerata::backends::cpu::simd
#endif
