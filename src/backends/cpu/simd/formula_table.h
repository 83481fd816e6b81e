#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <tuple>

#include "backends/cpu/simd/formulas.h"

// The formulas that have an instruction. Each is a lambda, which is traced while this file is compiled.
namespace kerata::backends::cpu::simd::formula_table {

using graph::Op;

// A term of the formula that is being traced, or a number.
struct Term {
  constexpr Term(float literal) : number(literal) {}
  constexpr Term(Formula& into, const Formula::Term& term) : formula(&into), index(into.size++) {
    into.terms[index] = term;
  }

  Formula* formula = nullptr;
  int index = 0;
  float number = 0;
};

template <DType kDType, bool kIsScalar>
struct Parameter : Term {
  constexpr explicit Parameter(Formula& into) : Term(into, {.dtype = kDType, .is_scalar = kIsScalar}) {}
};

using Floats = Parameter<DType::Float32, false>;
using Float = Parameter<DType::Float32, true>;
using Words = Parameter<DType::UInt32, false>;
using Word = Parameter<DType::UInt32, true>;
using Flags = Parameter<DType::Bool, false>;

// A number takes the type of the last operand that is none, and so does the result unless it is given one.
constexpr Term apply(Op op, std::initializer_list<Term> operands, std::optional<DType> result = std::nullopt) {
  Term last = 0;
  for (const Term& operand : operands) last = operand.formula != nullptr ? operand : last;
  Formula& formula = *last.formula;
  const DType dtype = formula.terms[last.index].dtype;
  Formula::Term term{.op = op, .dtype = result.value_or(dtype)};
  for (Term operand : operands) {
    if (operand.formula == nullptr) operand = {formula, {.op = Op::Constant, .dtype = dtype, .number = operand.number}};
    term.operands[term.arity++] = operand.index;
    ++formula.terms[operand.index].uses;
  }
  ++formula.ops;
  return {formula, term};
}

constexpr Term operator+(Term a, Term b) { return apply(Op::Add, {a, b}); }
constexpr Term operator-(Term a, Term b) { return apply(Op::Subtract, {a, b}); }
constexpr Term operator*(Term a, Term b) { return apply(Op::Multiply, {a, b}); }
constexpr Term operator/(Term a, Term b) { return apply(Op::Divide, {a, b}); }
constexpr Term operator^(Term a, Term b) { return apply(Op::Xor, {a, b}); }
constexpr Term operator>>(Term a, Term b) { return apply(Op::ShiftRight, {a, b}); }
constexpr Term operator<(Term a, Term b) { return apply(Op::Less, {a, b}, DType::Bool); }
constexpr Term operator<=(Term a, Term b) { return apply(Op::LessEqual, {a, b}, DType::Bool); }
constexpr Term max(Term a, Term b) { return apply(Op::Maximum, {a, b}); }
constexpr Term sqrt(Term x) { return apply(Op::Sqrt, {x}); }
constexpr Term where(Term condition, Term yes, Term no) { return apply(Op::Select, {condition, yes, no}); }

constexpr Term stored(Term x) {
  x.formula->terms[x.index].other_result = x.formula->other_results++;
  return x;
}

template <class Lambda, class... Parameters>
constexpr Formula trace(const Lambda& lambda, Term (Lambda::* /*call*/)(Parameters...) const) {
  Formula formula{.parameters = sizeof...(Parameters)};
  std::apply(lambda, std::tuple<Parameters...>{Parameters(formula)...});
  return formula;
}

template <class... Lambdas>
constexpr std::array<Formula, sizeof...(Lambdas)> trace_all(const Lambdas&... lambdas) {
  return {trace(lambdas, &Lambdas::operator())...};
}

constexpr Term normalized(Term x, Term mean, Term factor, Term offset) { return (x - mean) * factor + offset; }
constexpr Term capped(Term y, Term cap) { return where(cap <= y, cap, y); }
constexpr Term through_capped_relu(Term g, Term y, Term cap) { return where(0 < y, where(cap <= y, 0, g), 0); }
constexpr Term normal_share(Term x, Term scale) { return (apply(Op::Erf, {x * scale}) + 1) * 0.5F; }

constexpr Term mixed(Term bits, Term first, Term second) {
  bits = (bits ^ (bits >> 16)) * first;
  bits = (bits ^ (bits >> 15)) * second;
  return bits ^ (bits >> 16);
}

constexpr Term hashed(Term places, Term key, Term other_key, Term first, Term second) {
  return mixed(mixed(places + key, first, second) ^ other_key, first, second);
}

constexpr Term uniform(Term bits) {
  return apply(Op::Convert, {apply(Op::Convert, {bits >> 8}, DType::Int32)}, DType::Float32) * 0x1p-24F;
}

// Each op that can take the result of `kFirst`. Sums and products match in either order.
template <Op kFirst>
inline constexpr std::array kPairs = trace_all([](Floats a, Floats b, Floats c) { return apply(kFirst, {a, b}) + c; },
                                               [](Floats a, Floats b, Floats c) { return apply(kFirst, {a, b}) * c; },
                                               [](Floats a, Floats b, Floats c) { return apply(kFirst, {a, b}) - c; },
                                               [](Floats a, Floats b, Floats c) { return c - apply(kFirst, {a, b}); });

// Of two that compute equally many ops, the first is taken.
inline constexpr std::array kOthers = trace_all(
    // Activations and their gradients.
    [](Floats x) { return max(x, 0); },  //
    [](Floats a, Floats b) { return max(a + b, 0); },
    [](Floats a, Floats b, Float cap) { return capped(max(a + b, 0), cap); },
    [](Floats g, Floats y) { return where(0 < y, g, 0); },
    [](Floats a, Floats b, Floats y) { return where(0 < y, a + b, 0); },
    [](Floats g, Floats y, Float cap) { return through_capped_relu(g, y, cap); },
    [](Floats x, Float scale) { return x * normal_share(x, scale); },
    [](Floats g, Floats x, Float scale, Float height) {
      return g * (normal_share(x, scale) + x * height * apply(Op::Exp, {x * x * -0.5F}));
    },

    // Choices.
    [](Flags kept, Floats x) { return where(kept, x, 0); },
    [](Flags kept, Floats x, Float scale) { return where(kept, x * scale, 0); },
    [](Flags kept, Floats g, Float scale) { return where(kept, g, 0) * scale; },
    [](Floats a, Floats b, Floats yes, Floats no) { return where(a < b, yes, no); },
    [](Floats a, Floats b, Floats yes, Floats no) { return where(a <= b, yes, no); },

    // Normalizations. The first is also a moving average, and the last four are gradients through a batch's statistics.
    [](Floats x, Floats m, Floats f, Floats o) { return normalized(x, m, f, o); },
    [](Floats x, Floats m, Floats f, Floats o) { return max(normalized(x, m, f, o), 0); },
    [](Floats x, Floats m, Floats f, Floats o, Floats skip) { return normalized(x, m, f, o) + skip; },
    [](Floats x, Floats m, Floats f, Floats o, Floats skip) { return max(normalized(x, m, f, o) + skip, 0); },
    [](Floats x, Floats m, Floats f, Floats o, Float cap) { return capped(max(normalized(x, m, f, o), 0), cap); },
    [](Floats g, Floats x, Floats m, Floats f, Floats o, Float cap) {
      return through_capped_relu(g, max(normalized(x, m, f, o), 0), cap);
    },
    [](Flags kept, Floats x, Floats m, Floats f, Floats o, Float scale) {
      return where(kept, normalized(x, m, f, o) * scale, 0);
    },
    [](Floats g, Floats f, Flags counted, Floats x, Floats m, Floats slope, Floats o) {
      return where(0 < x, g * f + where(counted, normalized(x, m, slope, o), 0), 0);
    },
    [](Floats g, Floats f, Flags counted, Floats x, Floats m, Floats slope, Floats o) {
      return g * f + where(counted, normalized(x, m, slope, o), 0);
    },
    [](Floats g, Floats f, Floats x, Floats m, Floats slope, Floats o) {
      return where(0 < x, g * f + normalized(x, m, slope, o), 0);
    },
    [](Floats g, Floats f, Floats x, Floats m, Floats slope, Floats o) { return g * f + normalized(x, m, slope, o); },

    // Optimizers.
    [](Floats a, Floats b, Floats c, Floats d) { return a * b + c * d; },
    [](Floats a, Floats b) { return sqrt(a) + b; },
    [](Floats g, Floats average, Float rate) { return (g * g - average) * rate + average; },
    [](Floats weight, Floats m, Floats v, Float rate, Float epsilon) {
      return weight - m * rate / (sqrt(v) + epsilon);
    },
    [](Floats g, Floats weight, Floats m, Floats v, Float m_rate, Float v_rate, Float rate, Float epsilon) {
      const Term momentum = stored((g - m) * m_rate + m), velocity = stored((g * g - v) * v_rate + v);
      return weight - momentum * rate / (sqrt(velocity) + epsilon);
    },

    // Random numbers.
    [](Words places, Word key, Word other_key, Word first, Word second) {
      return hashed(places, key, other_key, first, second);
    },
    [](Words places, Word key, Word other_key, Word first, Word second, Float rate) {
      return rate <= uniform(hashed(places, key, other_key, first, second));
    },
    [](Words bits) { return uniform(bits); });

inline constexpr auto kFormulas = [](const auto&... lists) {
  std::array<Formula, (std::tuple_size_v<std::decay_t<decltype(lists)>> + ...)> all;
  auto next = all.begin();
  ((next = std::ranges::copy(lists, next).out), ...);
  return all;
}(kOthers, kPairs<Op::Add>, kPairs<Op::Subtract>, kPairs<Op::Multiply>, kPairs<Op::Divide>);

}  // namespace kerata::backends::cpu::simd::formula_table
