#include "backends/cpu/simd/elementwise.h"

#include <cmath>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/elementwise.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers come after that one.
#include <hwy/highway.h>

#include "backends/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerata::backends::cpu::simd::HWY_NAMESPACE {
namespace {

using graph::Op;
using std::int32_t, std::uint32_t;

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

template <class Lambda>
Function transcendental(Lambda /*lambda*/) {
  return &map_vectors<float, 1, false, Lambda>;
}

// For rare ops that have no exact vector form.
template <class T, class Lambda>
Function one_by_one(Lambda /*lambda*/) {
  return [](const Instruction& instruction, std::byte* const* addresses, std::int64_t count) {
    const auto* a = reinterpret_cast<const T*>(addresses[instruction.operands[0]]);
    const auto* b = reinterpret_cast<const T*>(addresses[instruction.operands[1]]);
    auto* out = reinterpret_cast<T*>(addresses[instruction.result]);
    for (std::int64_t i = 0; i < count; ++i) {
      out[i] = Lambda{}(a[instruction.steps[0] == 0 ? 0 : i], b[instruction.steps[1] == 0 ? 0 : i]);
    }
  };
}

template <class T>
Function ordering(Op op) {
  using V = Vector<T>;
  switch (op) {
    case Op::Maximum: return binary<T>([](V a, V b) HWY_ATTR { return maximum(a, b); });
    case Op::Minimum: return binary<T>([](V a, V b) HWY_ATTR { return minimum(a, b); });
    case Op::Equal: return binary<T>([](V a, V b) HWY_ATTR { return hn::VecFromMask(kTag<T>, hn::Eq(a, b)); });
    case Op::NotEqual:
      return binary<T>([](V a, V b) HWY_ATTR { return hn::Not(hn::VecFromMask(kTag<T>, hn::Eq(a, b))); });
    case Op::Less: return binary<T>([](V a, V b) HWY_ATTR { return hn::VecFromMask(kTag<T>, hn::Lt(a, b)); });
    default: return binary<T>([](V a, V b) HWY_ATTR { return hn::VecFromMask(kTag<T>, hn::Le(a, b)); });
  }
}

Function on_floats(Op op) {
  using V = Vector<float>;
  switch (op) {
    case Op::Negate: return unary<float>([](V x) HWY_ATTR { return hn::Neg(x); });
    case Op::Abs: return unary<float>([](V x) HWY_ATTR { return hn::Abs(x); });
    case Op::Sign:
      return unary<float>(
          [](V x) HWY_ATTR { return hn::IfThenElse(hn::Gt(hn::Abs(x), all(0)), hn::CopySignToAbs(all(1), x), x); });
    case Op::Floor: return unary<float>([](V x) HWY_ATTR { return hn::Floor(x); });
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
    case Op::Add: return binary<float>([](V a, V b) HWY_ATTR { return hn::Add(a, b); });
    case Op::Subtract: return binary<float>([](V a, V b) HWY_ATTR { return hn::Sub(a, b); });
    case Op::Multiply: return binary<float>([](V a, V b) HWY_ATTR { return hn::Mul(a, b); });
    case Op::Divide: return binary<float>([](V a, V b) HWY_ATTR { return hn::Div(a, b); });
    case Op::Remainder: return one_by_one<float>([](float a, float b) { return std::fmod(a, b); });
    case Op::Power: return one_by_one<float>([](float a, float b) { return std::pow(a, b); });
    default: return ordering<float>(op);
  }
}

// Also bool and uint8, and the ops on int32 that its sign makes no difference to.
Function on_unsigned(Op op) {
  using V = Vector<uint32_t>;
  switch (op) {
    case Op::Not: return unary<uint32_t>([](V x) HWY_ATTR { return hn::Not(x); });
    case Op::Add: return binary<uint32_t>([](V a, V b) HWY_ATTR { return hn::Add(a, b); });
    case Op::Subtract: return binary<uint32_t>([](V a, V b) HWY_ATTR { return hn::Sub(a, b); });
    case Op::Multiply: return binary<uint32_t>([](V a, V b) HWY_ATTR { return hn::Mul(a, b); });
    case Op::Divide: return one_by_one<uint32_t>([](uint32_t a, uint32_t b) { return b == 0 ? ~0U : a / b; });
    case Op::Remainder: return one_by_one<uint32_t>([](uint32_t a, uint32_t b) { return b == 0 ? a : a % b; });
    case Op::And: return binary<uint32_t>([](V a, V b) HWY_ATTR { return hn::And(a, b); });
    case Op::Or: return binary<uint32_t>([](V a, V b) HWY_ATTR { return hn::Or(a, b); });
    case Op::Xor: return binary<uint32_t>([](V a, V b) HWY_ATTR { return hn::Xor(a, b); });
    case Op::ShiftRight:
      return binary<uint32_t>([](V a, V b) HWY_ATTR {
        const V low_bits = hn::And(b, hn::Set(kTag<uint32_t>, 31));
        return hn::IfThenElseZero(hn::Eq(b, low_bits), hn::Shr(a, low_bits));
      });
    case Op::Select: {
      const auto select = [](V mask, V yes, V no) HWY_ATTR { return hn::IfVecThenElse(mask, yes, no); };
      return &map_vectors<uint32_t, 3, true, decltype(select)>;
    }
    default: return ordering<uint32_t>(op);
  }
}

Function on_signed(Op op) {
  using V = Vector<int32_t>;
  switch (op) {
    case Op::Negate: return unary<int32_t>([](V x) HWY_ATTR { return hn::Neg(x); });
    case Op::Abs: return unary<int32_t>([](V x) HWY_ATTR { return hn::Abs(x); });
    case Op::Sign:
      return unary<int32_t>(
          [](V x) HWY_ATTR { return hn::Clamp(x, hn::Set(kTag<int32_t>, -1), hn::Set(kTag<int32_t>, 1)); });
    // In 64 bits, the lowest int32 divided by -1 does not trap.
    case Op::Divide:
      return one_by_one<int32_t>(
          [](std::int64_t a, std::int64_t b) { return static_cast<int32_t>(b == 0 ? -1 : a / b); });
    case Op::Remainder:
      return one_by_one<int32_t>(
          [](std::int64_t a, std::int64_t b) { return static_cast<int32_t>(b == 0 ? a : a % b); });
    case Op::Maximum:
    case Op::Minimum:
    case Op::Less:
    case Op::LessEqual: return ordering<int32_t>(op);
    default: return on_unsigned(op);
  }
}

Function find_operation(Op op, DType dtype) {
  if (dtype == DType::Float32 && op != Op::Select) return on_floats(op);
  return dtype == DType::Int32 ? on_signed(op) : on_unsigned(op);
}

Function from_float(DType to) {
  using V = Vector<float>;
  switch (to) {
    case DType::Bool:
      return unary<float>([](V x) HWY_ATTR { return hn::Not(hn::VecFromMask(kTag<float>, hn::Eq(x, all(0)))); });
    case DType::UInt8:
      return unary<float>([](V x) HWY_ATTR {
        return hn::ConvertTo(kTag<int32_t>, hn::IfThenElseZero(hn::Gt(x, all(0)), hn::Min(x, all(255))));
      });
    case DType::Int32:
      return unary<float>([](V x)
                              HWY_ATTR { return hn::ConvertTo(kTag<int32_t>, hn::IfThenZeroElse(hn::IsNaN(x), x)); });
    default:
      return unary<float>(
          [](V x) HWY_ATTR { return hn::ConvertTo(kTag<uint32_t>, hn::IfThenElseZero(hn::Gt(x, all(0)), x)); });
  }
}

Function find_conversion(DType from, DType to) {
  using V = Vector<uint32_t>;
  const Function copy = unary<uint32_t>([](V x) HWY_ATTR { return x; });
  if (from == to) return copy;
  if (from == DType::Float32) return from_float(to);
  if (from == DType::Bool) {
    if (to != DType::Float32) return unary<uint32_t>([](V x) HWY_ATTR { return hn::ShiftRight<31>(x); });
    return unary<float>([](Vector<float> x) HWY_ATTR { return hn::And(x, all(1)); });
  }
  switch (to) {
    case DType::Bool:
      return unary<uint32_t>(
          [](V x) HWY_ATTR { return hn::VecFromMask(kTag<uint32_t>, hn::Ne(x, hn::Zero(kTag<uint32_t>))); });
    case DType::UInt8: return unary<uint32_t>([](V x) HWY_ATTR { return hn::And(x, hn::Set(kTag<uint32_t>, 255)); });
    case DType::Float32:
      if (from == DType::UInt32) return unary<uint32_t>([](V x) HWY_ATTR { return hn::ConvertTo(kTag<float>, x); });
      return unary<int32_t>([](Vector<int32_t> x) HWY_ATTR { return hn::ConvertTo(kTag<float>, x); });
    default: return copy;
  }
}

template <Op kOp>
HWY_INLINE Floats arithmetic(Floats a, Floats b) {
  if constexpr (kOp == Op::Add) return hn::Add(a, b);
  if constexpr (kOp == Op::Subtract) return hn::Sub(a, b);
  if constexpr (kOp == Op::Multiply) return hn::Mul(a, b);
  if constexpr (kOp == Op::Divide) return hn::Div(a, b);
  return kOp == Op::Sqrt ? hn::Sqrt(a) : maximum(a, b);
}

template <Op kFirst, Op kSecond, int kPosition = 0>
struct Pair {
  HWY_INLINE Floats operator()(Floats a, Floats b, Floats c) const {
    const Floats first = arithmetic<kFirst>(a, b);
    return kPosition == 0 ? arithmetic<kSecond>(first, c) : arithmetic<kSecond>(c, first);
  }
};

template <Op kFirst>
Function followed_by(Op second, int position) {
  switch (second) {
    case Op::Add: return &map_vectors<float, 3, true, Pair<kFirst, Op::Add>>;
    case Op::Multiply: return &map_vectors<float, 3, true, Pair<kFirst, Op::Multiply>>;
    case Op::Maximum: return &map_vectors<float, 3, true, Pair<kFirst, Op::Maximum>>;
    case Op::Subtract:
      return position == 0 ? &map_vectors<float, 3, true, Pair<kFirst, Op::Subtract, 0>>
                           : &map_vectors<float, 3, true, Pair<kFirst, Op::Subtract, 1>>;
    default: return nullptr;
  }
}

Function find_pair(Op first, Op second, int position) {
  switch (first) {
    case Op::Add: return followed_by<Op::Add>(second, position);
    case Op::Subtract: return followed_by<Op::Subtract>(second, position);
    case Op::Multiply: return followed_by<Op::Multiply>(second, position);
    case Op::Divide: return followed_by<Op::Divide>(second, position);
    case Op::Sqrt: return second == Op::Add ? &map_vectors<float, 3, true, Pair<Op::Sqrt, Op::Add>> : nullptr;
    default: return nullptr;
  }
}

const char* target_name() { return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace kerata::backends::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerata::backends::cpu::simd {

HWY_EXPORT(find_operation);
HWY_EXPORT(find_conversion);
HWY_EXPORT(find_pair);
HWY_EXPORT(target_name);

Function operation(graph::Op op, DType dtype) { return HWY_DYNAMIC_DISPATCH(find_operation)(op, dtype); }
Function conversion(DType from, DType to) { return HWY_DYNAMIC_DISPATCH(find_conversion)(from, to); }
Function operation_pair(graph::Op first, graph::Op second, int position) {
  return HWY_DYNAMIC_DISPATCH(find_pair)(first, second, position);
}
std::string_view instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace kerata::backends::cpu::simd
#endif
