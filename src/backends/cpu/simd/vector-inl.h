// Included once for each instruction set.
#if defined(KERATA_SIMD_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERATA_SIMD_VECTOR_INL_H
#undef KERATA_SIMD_VECTOR_INL_H
#else
#define KERATA_SIMD_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
inline constexpr hn::ScalableTag<T> kTag;
template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

using Floats = Vector<float>;
inline constexpr hn::ScalableTag<float> kFloats;
// Of any 32-bit type.
inline constexpr int kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }

// A float with all bits set is a NaN.
template <class V>
HWY_INLINE V nan_where_either_nan(V a, V b, V result) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>())
    return hn::Or(result, hn::VecFromMask(hn::DFromV<V>(), hn::IsEitherNaN(a, b)));
  return result;
}

template <class V>
HWY_INLINE V maximum(V a, V b) {
  return nan_where_either_nan(a, b, hn::Max(a, b));
}

template <class V>
HWY_INLINE V minimum(V a, V b) {
  return nan_where_either_nan(a, b, hn::Min(a, b));
}

// These touch `count` elements, or a whole vector if that is less.
template <class T>
HWY_INLINE Vector<T> load_up_to(const T* source, std::int64_t count) {
  return HWY_LIKELY(count >= kLanes) ? hn::LoadU(kTag<T>, source) : hn::LoadN(kTag<T>, source, count);
}

template <class T>
HWY_INLINE void store_up_to(Vector<T> vector, T* target, std::int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return hn::StoreU(vector, kTag<T>, target);
  hn::StoreN(vector, kTag<T>, target, count);
}

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
