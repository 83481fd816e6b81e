// Included once for each instruction set.
#if defined(KERATA_SIMD_FINISH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERATA_SIMD_FINISH_INL_H
#undef KERATA_SIMD_FINISH_INL_H
#else
#define KERATA_SIMD_FINISH_INL_H
#endif

#include "backends/cpu/simd/finish.h"
#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {

class Finisher {
 public:
  HWY_INLINE Finisher(const Finish& finish, float* out)
      : low_(all(finish.low)), high_(all(finish.high)), residual_(finish.residual), out_(out) {}

  // To `count` elements of the result from `at` on, or a whole vector if that is less.
  HWY_INLINE void store(Floats sum, std::int64_t at, std::int64_t count = kLanes) const {
    if (residual_ != nullptr) sum = hn::Add(sum, load_up_to(residual_ + at, count));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
    sum = hn::Min(high_, hn::Max(low_, sum));  // Here a NaN that is the second operand stays.
#else
    sum = hn::IfThenElse(hn::Lt(sum, low_), low_, hn::IfThenElse(hn::Gt(sum, high_), high_, sum));
#endif
    store_up_to(sum, out_ + at, count);
  }

 private:
  Floats low_, high_;
  const float* residual_;
  float* out_;
};

}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
