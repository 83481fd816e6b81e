#include <limits>

#include "backends/cpu/simd/elementwise.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/conversions.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/instruction-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

template <class V>
HWY_INLINE Floats as_floats(V numbers) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return numbers;
  } else {
    return hn::ConvertTo(kFloats, numbers);
  }
}

// Highway's conversions saturate at 32 bits.
template <class To>
HWY_INLINE auto saturated(Floats x) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_same_v<To, std::uint32_t>) {
    return hn::ConvertTo(kWords, hn::IfThenElseZero(hn::Gt(x, all(0)), x));
  } else {
    const Floats number = hn::IfThenZeroElse(hn::IsNaN(x), x);
    return hn::ConvertTo(kTag<std::int32_t>,
                         sizeof(To) == 4 ? number : hn::Clamp(number, all(Limits::min()), all(Limits::max())));
  }
}

// What a register of To holds for these numbers.
template <class To, class V>
HWY_INLINE auto register_of(V numbers) {
  constexpr hn::DFromV<V> d;
  if constexpr (std::is_same_v<To, bool>) {
    return hn::Not(hn::VecFromMask(d, hn::Eq(numbers, hn::Zero(d))));
  } else if constexpr (std::is_class_v<To>) {
    return hn::PromoteTo(kWords, hn::BitCast(kHalfBits, hn::DemoteTo(kHalves<To>, as_floats(numbers))));
  } else if constexpr (std::is_same_v<To, float>) {
    return as_floats(numbers);
  } else if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return saturated<To>(numbers);
  } else {
    constexpr int kSpareBits = 32 - 8 * sizeof(To);
    using Wide = std::conditional_t<std::is_signed_v<To>, std::int32_t, std::uint32_t>;
    return hn::ShiftRight<kSpareBits>(hn::ShiftLeft<kSpareBits>(hn::BitCast(kTag<Wide>, numbers)));
  }
}

template <class From, class To>
Function converting() {
  return unary<std::uint32_t>([](Words x) HWY_ATTR { return register_of<To>(numbers_in<From>(x)); });
}

Function find_conversion(DType from, DType to) {
  if (from == to) from = to = DType::UInt32;  // A copy, which keeps the bits of a NaN.
  return visit_dtype(from, [&]<class From>(From) {
    return visit_dtype(to, []<class To>(To) { return converting<Held<From>, To>(); });
  });
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_conversion);

Function conversion(DType from, DType to) { return HWY_DYNAMIC_DISPATCH(find_conversion)(from, to); }

}  // namespace kerata::backends::cpu::simd
#endif
