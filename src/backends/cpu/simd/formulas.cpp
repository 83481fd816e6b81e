#include "backends/cpu/simd/formulas.h"

#include <utility>

#include "backends/cpu/simd/formula_table.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/formulas.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/instruction-inl.h"
#include "backends/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using formula_table::kFormulas;
using graph::Op;

constexpr bool is_zero(const Formula::Term& term) { return term.op == Op::Constant && term.number == 0; }

template <Op kOp, class V>
HWY_INLINE V arithmetic(V a, V b) {
  if constexpr (kOp == Op::Add) {
    return hn::Add(a, b);
  } else if constexpr (kOp == Op::Subtract) {
    return hn::Sub(a, b);
  } else if constexpr (kOp == Op::Multiply) {
    return hn::Mul(a, b);
  } else if constexpr (kOp == Op::Divide) {
    return hn::Div(a, b);
  } else if constexpr (kOp == Op::Xor) {
    return hn::Xor(a, b);
  } else if constexpr (kOp == Op::Less) {
    return hn::VecFromMask(kFloats, hn::Lt(a, b));
  } else if constexpr (kOp == Op::LessEqual) {
    return hn::VecFromMask(kFloats, hn::Le(a, b));
  } else if constexpr (kOp == Op::Sqrt) {
    return hn::Sqrt(a);
  } else if constexpr (kOp == Op::Exp) {
    return exponential(a);
  } else {
    static_assert(kOp == Op::Erf);
    return error_function(a);
  }
}

// Terms of every type are held as floats.
template <std::size_t kIndex, int kTerm>
HWY_INLINE Floats compute(const Floats* terms) {
  constexpr const auto& kTerms = kFormulas[kIndex].terms;
  constexpr Formula::Term kThis = kTerms[kTerm];
  constexpr Formula::Term kSecond = kTerms[kThis.operands[1]];
  const Floats a = terms[kThis.operands[0]], b = terms[kThis.operands[1]];
  if constexpr (kThis.op == Op::Constant) {
    return all(kThis.number);
  } else if constexpr (kThis.op == Op::Select) {
    if constexpr (is_zero(kSecond)) return hn::AndNot(a, terms[kThis.operands[2]]);
    if constexpr (is_zero(kTerms[kThis.operands[2]])) return hn::And(a, b);
    return hn::IfVecThenElse(a, b, terms[kThis.operands[2]]);
  } else if constexpr (kThis.op == Op::Maximum) {
    static_assert(is_zero(kSecond));
    return hn::IfThenZeroElse(hn::Le(a, b), a);
  } else if constexpr (kThis.op == Op::ShiftRight) {
    static_assert(kSecond.op == Op::Constant);
    return hn::BitCast(kFloats, hn::ShiftRight<static_cast<int>(kSecond.number)>(hn::BitCast(kWords, a)));
  } else if constexpr (kThis.op == Op::Convert) {
    static_assert(kTerms[kThis.operands[0]].dtype == (is_float(kThis.dtype) ? DType::Int32 : DType::UInt32));
    return is_float(kThis.dtype) ? hn::ConvertTo(kFloats, hn::BitCast(kTag<std::int32_t>, a)) : a;
  } else if constexpr (kThis.dtype == DType::UInt32) {
    return hn::BitCast(kFloats, arithmetic<kThis.op>(hn::BitCast(kWords, a), hn::BitCast(kWords, b)));
  } else {
    return arithmetic<kThis.op>(a, b);
  }
}

template <std::size_t kIndex, class Parameters = std::make_integer_sequence<int, kFormulas[kIndex].parameters>,
          class Rest = std::make_integer_sequence<int, kFormulas[kIndex].size - kFormulas[kIndex].parameters>>
struct Loop;

template <std::size_t kIndex, int... kParameter, int... kRest>
struct Loop<kIndex, std::integer_sequence<int, kParameter...>, std::integer_sequence<int, kRest...>> {
  static constexpr int kParameters = sizeof...(kParameter), kSize = kFormulas[kIndex].size;
  template <int kTerm>
  static constexpr bool kIsScalar = kFormulas[kIndex].terms[kTerm].is_scalar;
  static constexpr bool kIsLong = kFormulas[kIndex].ops > 12 ||
                                  std::ranges::count(kFormulas[kIndex].terms, Op::Erf, &Formula::Term::op);

  template <int kTerm>
  static HWY_INLINE void store(const Floats* terms, float* const* out, std::int64_t at) {
    constexpr int kOther = kFormulas[kIndex].terms[kTerm].other_result;
    if constexpr (kOther >= 0 || kTerm == kSize - 1) hn::StoreU(terms[kTerm], kFloats, out[kOther + 1] + at);
  }

  // A result may stand where an operand does, so all loads come first.
  static HWY_INLINE void vector(const float* const* in, const Floats* scalars, float* const* out, std::int64_t granule,
                                int i) {
    Floats terms[kSize]{(kIsScalar<kParameter> ? scalars[kParameter] : hn::LoadU(kFloats, in[kParameter] + i))...};
    ((terms[kParameters + kRest] = compute<kIndex, kParameters + kRest>(terms)), ...);
    (store<kParameters + kRest>(terms, out, granule + i), ...);
  }

  static void run(const Instruction& instruction, std::byte* const* addresses, std::int64_t count) {
    const float* in[]{reinterpret_cast<const float*>(addresses[instruction.operands[kParameter]])...};
    const std::int64_t steps[]{instruction.steps[kParameter]...};
    const Floats scalars[]{hn::LoadU(kFloats, in[kParameter])...};
    const auto result = [&](int value) { return value < 0 ? nullptr : reinterpret_cast<float*>(addresses[value]); };
    float* const out[]{result(instruction.result), result(instruction.other_results[0]),
                       result(instruction.other_results[1])};
    std::byte* const nothing = nullptr;
    std::byte* const* const fetched = instruction.fetched < 0 ? &nothing : addresses + instruction.fetched;
    for (std::int64_t granule = 0; granule < count; granule += kGranule) {
      for (std::byte* const* array = fetched; *array != nullptr; ++array) {
        for (int line = 0; line < kGranule * 4; line += 64) __builtin_prefetch(*array + granule * 4 + line, 0, 2);
      }
      if constexpr (kIsLong) {
        HWY_UNROLL(1)
        for (int i = 0; i < kGranule; i += kLanes) vector(in, scalars, out, granule, i);
      } else {
        HWY_UNROLL(4)
        for (int i = 0; i < kGranule; i += kLanes) vector(in, scalars, out, granule, i);
      }
      ((in[kParameter] += steps[kParameter]), ...);
    }
  }
};

template <std::size_t... kIndex>
constexpr std::array<Function, sizeof...(kIndex)> loops(std::index_sequence<kIndex...> /*indices*/) {
  return {&Loop<kIndex>::run...};
}

Function find_formula(std::size_t index) {
  static constexpr std::array kLoops = loops(std::make_index_sequence<kFormulas.size()>());
  return kLoops[index];
}

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_formula);

std::span<const Formula> formulas() { return formula_table::kFormulas; }
Function formula_function(std::size_t index) { return HWY_DYNAMIC_DISPATCH(find_formula)(index); }

}  // namespace kerata::backends::cpu::simd
#endif
