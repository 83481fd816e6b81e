#include "backends/cpu/simd/elementwise.h"

#include <cmath>

#include "backends/cpu/simd/targets.h"
#include "kerata/error.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/elementwise.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/instruction-inl.h"
#include "backends/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using graph::Op;
using std::int32_t, std::int64_t, std::uint32_t;

template <int kArity = 1, class Lambda>
Function transcendental(Lambda /*lambda*/) {
  return &map_vectors<float, kArity, false, Lambda>;
}

// For rare ops that have no exact vector form.
template <class T, class Lambda>
Function one_by_one(Lambda /*lambda*/) {
  return [](const Instruction& instruction, std::byte* const* addresses, std::int64_t count) {
    const auto* a = reinterpret_cast<const T*>(addresses[instruction.operands[0]]);
    const auto* b = reinterpret_cast<const T*>(addresses[instruction.operands[1]]);
    auto* out = reinterpret_cast<T*>(addresses[instruction.result]);
    for (std::int64_t i = 0; i < count; ++i) {
      out[i] = static_cast<T>(Lambda{}(a[instruction.steps[0] == 0 ? 0 : i], b[instruction.steps[1] == 0 ? 0 : i]));
    }
  };
}

// For an op to which the sign of an integer makes no difference.
template <class Lambda>
Function wrapping(DType dtype, Lambda lambda) {
  return dtype == DType::Float32 ? binary<float>(lambda) : binary<uint32_t>(lambda);
}

template <class Lambda>
Function signed_unary(DType dtype, Lambda lambda) {
  return dtype == DType::Float32 ? unary<float>(lambda) : unary<int32_t>(lambda);
}

template <class Lambda>
Function ordered(DType dtype, Lambda lambda) {
  return dtype == DType::Int32 ? binary<int32_t>(lambda) : wrapping(dtype, lambda);
}

template <Op kOp, class T>
struct Comparison {
  HWY_INLINE auto operator()(Words first, Words second) const {
    const auto a = numbers_in<T>(first), b = numbers_in<T>(second);
    constexpr hn::DFromV<decltype(a)> d;
    if constexpr (kOp == Op::Less) return hn::VecFromMask(d, hn::Lt(a, b));
    if constexpr (kOp == Op::LessEqual) return hn::VecFromMask(d, hn::Le(a, b));
    return kOp == Op::Equal ? hn::VecFromMask(d, hn::Eq(a, b)) : hn::Not(hn::VecFromMask(d, hn::Eq(a, b)));
  }
};

template <Op kOp>
Function comparison(DType dtype) {
  return visit_dtype(dtype, []<class T>(T) { return binary<uint32_t>(Comparison<kOp, Held<T>>{}); });
}

// In 64 bits, the lowest int32 divided by -1 does not trap.
template <class Lambda>
Function on_long_integers(DType dtype, Lambda lambda) {
  return dtype == DType::Int32 ? one_by_one<int32_t>(lambda) : one_by_one<uint32_t>(lambda);
}

// 0 where `bits` is not from 0 to 31.
HWY_INLINE Words unless_shifted_out(Words bits, Words shifted) {
  return hn::IfThenElseZero(hn::Eq(hn::ShiftRight<5>(bits), hn::Zero(kWords)), shifted);
}

HWY_INLINE Words at_most_31(Words bits) { return hn::Min(bits, hn::Set(kWords, 31)); }

// The integer type whose registers hold the same bits as those of this one.
DType with_same_register(DType dtype) {
  if (!is_float(dtype)) return dtype;
  return size_of(dtype) == 4 ? DType::UInt32 : DType::UInt16;
}

Function find_operation(Op op, DType dtype, DType result) {
  using V = Floats;
  using Integers = Vector<int32_t>;
  const bool on_floats = dtype == DType::Float32;
  switch (op) {
    case Op::Negate: return signed_unary(dtype, [](auto x) HWY_ATTR { return hn::Neg(x); });
    case Op::Abs: return signed_unary(dtype, [](auto x) HWY_ATTR { return hn::Abs(x); });
    case Op::Sign: return signed_unary(dtype, [](auto x) HWY_ATTR { return signum(x); });
    case Op::Floor: return unary<float>([](V x) HWY_ATTR { return hn::Floor(x); });
    case Op::Round: return unary<float>([](V x) HWY_ATTR { return hn::Round(x); });
    case Op::Sqrt: return unary<float>([](V x) HWY_ATTR { return hn::Sqrt(x); });
    case Op::Rsqrt: return unary<float>([](V x) HWY_ATTR { return hn::Div(all(1), hn::Sqrt(x)); });
    case Op::Exp: return transcendental([](V x) HWY_ATTR { return exponential(x); });
    case Op::Expm1: return transcendental([](V x) HWY_ATTR { return exponential_minus_one(x); });
    case Op::Log: return transcendental([](V x) HWY_ATTR { return logarithm(x); });
    case Op::Log1p: return transcendental([](V x) HWY_ATTR { return logarithm_of_one_plus(x); });
    case Op::Tanh: return transcendental([](V x) HWY_ATTR { return hyperbolic_tangent(x); });
    case Op::Logistic:
      return transcendental([](V x) HWY_ATTR { return hn::Div(all(1), hn::Add(all(1), exponential(hn::Neg(x)))); });
    case Op::Erf: return transcendental([](V x) HWY_ATTR { return error_function(x); });
    case Op::Sin: return one_by_one<float>([](float x, float) { return std::sin(x); });
    case Op::Cos: return one_by_one<float>([](float x, float) { return std::cos(x); });
    case Op::Not: return unary<uint32_t>([](Words x) HWY_ATTR { return hn::Not(x); });

    case Op::Add: return wrapping(dtype, [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); });
    case Op::Subtract: return wrapping(dtype, [](auto a, auto b) HWY_ATTR { return hn::Sub(a, b); });
    case Op::Multiply: return wrapping(dtype, [](auto a, auto b) HWY_ATTR { return hn::Mul(a, b); });
    case Op::Divide:
      if (on_floats) return binary<float>([](V a, V b) HWY_ATTR { return hn::Div(a, b); });
      return on_long_integers(dtype, [](int64_t a, int64_t b) { return b == 0 ? -1 : a / b; });
    case Op::Remainder:
      if (on_floats) return one_by_one<float>([](float a, float b) { return std::fmod(a, b); });
      return on_long_integers(dtype, [](int64_t a, int64_t b) { return b == 0 ? a : a % b; });
    case Op::Power: return one_by_one<float>([](float a, float b) { return std::pow(a, b); });
    case Op::Atan2: return transcendental<2>([](V y, V x) HWY_ATTR { return angle_of(y, x); });
    case Op::Maximum: return ordered(dtype, [](auto a, auto b) HWY_ATTR { return maximum(a, b); });
    case Op::Minimum: return ordered(dtype, [](auto a, auto b) HWY_ATTR { return minimum(a, b); });

    case Op::And: return binary<uint32_t>([](Words a, Words b) HWY_ATTR { return hn::And(a, b); });
    case Op::Or: return binary<uint32_t>([](Words a, Words b) HWY_ATTR { return hn::Or(a, b); });
    case Op::Xor: return binary<uint32_t>([](Words a, Words b) HWY_ATTR { return hn::Xor(a, b); });
    case Op::ShiftLeft:
      return binary<uint32_t>([](Words x, Words bits)
                                  HWY_ATTR { return unless_shifted_out(bits, hn::Shl(x, at_most_31(bits))); });
    case Op::ShiftRight:
      if (dtype == DType::UInt32) {
        return binary<uint32_t>([](Words x, Words bits)
                                    HWY_ATTR { return unless_shifted_out(bits, hn::Shr(x, at_most_31(bits))); });
      }
      return binary<int32_t>([](Integers x, Integers bits) HWY_ATTR {
        return hn::Shr(x, hn::BitCast(kTag<int32_t>, at_most_31(hn::BitCast(kWords, bits))));
      });

    case Op::Equal: return comparison<Op::Equal>(dtype);
    case Op::NotEqual: return comparison<Op::NotEqual>(dtype);
    case Op::Less: return comparison<Op::Less>(dtype);
    case Op::LessEqual: return comparison<Op::LessEqual>(dtype);
    case Op::Select: {
      const auto select = [](Words mask, Words yes, Words no) HWY_ATTR { return hn::IfVecThenElse(mask, yes, no); };
      return &map_vectors<uint32_t, 3, true, decltype(select)>;
    }
    case Op::Convert: return conversion(dtype, result);
    case Op::Bitcast: return conversion(DType::UInt32, with_same_register(result)); KERATA_OTHER_OPS(KERATA_CASE) break;
  }
  throw Error(std::string(to_string(op)) + " is no elementwise op");
}

const char* target_name() { return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_operation);
HWY_EXPORT(target_name);

Function operation(graph::Op op, DType operand, DType result) {
  return HWY_DYNAMIC_DISPATCH(find_operation)(op, operand, result);
}
std::string_view instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace kerata::backends::cpu::simd
#endif
