#include <limits>

#include "check/ops/op_cases.h"
#include "core/format.h"

namespace kerata::check {
namespace {

using namespace graph;

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
constexpr std::int32_t kLowestInt = std::numeric_limits<std::int32_t>::min();
constexpr std::int32_t kHighestInt = std::numeric_limits<std::int32_t>::max();

const std::vector<Op> kFloatUnaryOps{Op::Negate, Op::Abs,   Op::Sign, Op::Floor, Op::Exp,  Op::Expm1,
                                     Op::Log,    Op::Log1p, Op::Sqrt, Op::Rsqrt, Op::Tanh, Op::Logistic,
                                     Op::Erf,    Op::Sin,   Op::Cos,  Op::Round};
const std::vector<Op> kArithmeticOps{Op::Add,       Op::Subtract, Op::Multiply, Op::Divide,
                                     Op::Remainder, Op::Maximum,  Op::Minimum};
const std::vector<Op> kComparisonOps{Op::Equal, Op::NotEqual, Op::Less, Op::LessEqual};
const std::vector<Op> kBitOps{Op::And, Op::Or, Op::Xor};
const std::vector<Op> kShiftOps{Op::ShiftLeft, Op::ShiftRight};

// Each op of each list, on every pair of `values`.
template <Element T>
Values on_all_pairs(CaseInputs& in, const std::vector<T>& values, const std::vector<std::vector<Op>>& lists) {
  const Shape square{std::ssize(values), std::ssize(values)};
  const Value a = broadcast(in.list(values), square, {0});
  const Value b = broadcast(in.list(values), square, {1});
  Values results;
  for (const auto& ops : lists) {
    for (const Op op : ops) results.push_back(binary(op, a, b));
  }
  return results;
}

void add_float_cases(OpCases& cases) {
  for (const Op op : kFloatUnaryOps) {
    const float low = op == Op::Log || op == Op::Sqrt || op == Op::Rsqrt ? 0.1F : op == Op::Log1p ? -0.9F : -4;
    cases.push_back(
        {std::string(to_string(op)), [=](CaseInputs& in) { return Values{unary(op, in.floats({7, 19}, low, 4))}; }, 2});
  }
  for (const Op op : kArithmeticOps) {
    cases.push_back({std::string(to_string(op)),
                     [=](CaseInputs& in) {
                       const Value a = in.floats({7, 19}, -3, 3);
                       return Values{binary(op, a, in.floats({7, 19}, 0.5, 2))};
                     },
                     2});
  }
  cases.push_back({"power",
                   [](CaseInputs& in) {
                     const Value x = in.floats({37}, 0.2, 3);
                     return Values{binary(Op::Power, x, in.floats({37}, -2, 2)),
                                   binary(Op::Power, x, splat(0.5, x->type)),
                                   binary(Op::Power, splat(0.9, x->type), x)};
                   },
                   2});
  cases.push_back({"atan2",
                   [](CaseInputs& in) {
                     const Value y = in.floats({7, 19}, -3, 3);
                     return Values{binary(Op::Atan2, y, in.floats({7, 19}, -3, 3))};
                   },
                   2});
  cases.push_back({"whole_powers_of_negatives_and_zero", [](CaseInputs& in) {
                     const Value x = in.list<float>({-2, -0.5, 0, 1.5});
                     Values results;
                     for (const int n : {0, 1, 2, 3}) results.push_back(binary(Op::Power, x, splat(n, x->type)));
                     return results;
                   }});
  cases.push_back({"relu_at_its_kink", [](CaseInputs& in) {
                     const Value x = in.list<float>({-1, 0, 0, 2, 0.5});
                     return Values{binary(Op::Maximum, x, splat(0, x->type)), unary(Op::Abs, x)};
                   }});
  cases.push_back({"stop_gradient", [](CaseInputs& in) {
                     const Value x = in.floats({5});
                     return Values{x * stop_gradient(unary(Op::Exp, x))};
                   }});
  cases.push_back({"identities", [](CaseInputs& in) {
                     const Value x = in.floats({3, 5}, 1, 2);
                     const Value zero = splat(0, x->type);
                     const Value one = splat(1, x->type);
                     const Value yes = splat(1, {DType::Bool, x->shape()});
                     return Values{x + zero,
                                   zero - x,
                                   x - zero,
                                   one * x,
                                   x / one,
                                   one / x,
                                   -(-x),
                                   x * zero,
                                   binary(Op::Subtract, x, x),
                                   (one + one),
                                   select(yes, x, one),
                                   select(unary(Op::Not, yes), x, one)};
                   }});
}

void add_extreme_cases(OpCases& cases) {
  cases.push_back({"unary_on_nan_and_infinity",
                   [](CaseInputs& in) {
                     const Value x = in.list<float>({kNaN, kInf, -kInf, 0, -1, -2.5, 1, 100, -200});
                     Values results;
                     for (const Op op : kFloatUnaryOps) results.push_back(unary(op, x));
                     return results;
                   },
                   0});
  cases.push_back({"unary_with_small_results",
                   [](CaseInputs& in) {
                     const Value tiny = in.list<float>({1e-12, -1e-12, 3e-8, -3e-8, 2e-5, -2e-5, 1e-3, -0.02});
                     const Value low = in.list<float>({-10, -17, -30, -60});
                     return Values{unary(Op::Expm1, tiny), unary(Op::Log1p, tiny),  unary(Op::Tanh, tiny),
                                   unary(Op::Erf, tiny),   unary(Op::Sin, tiny),    unary(Op::Sqrt, tiny),
                                   unary(Op::Exp, low),    unary(Op::Logistic, low)};
                   },
                   0, true});
  cases.push_back({"binary_on_nan_and_infinity",
                   [](CaseInputs& in) {
                     return on_all_pairs<float>(in, {kNaN, kInf, -kInf, 0, 1, -1, 2.5, -3},
                                                {kArithmeticOps, kComparisonOps, {Op::Power}});
                   },
                   0});
  cases.push_back({"atan2_and_round_at_their_corners",
                   [](CaseInputs& in) {
                     Values results =
                         on_all_pairs<float>(in, {kNaN, kInf, -kInf, 0, -0.0F, 1, -1, 1e-15, -3e15}, {{Op::Atan2}});
                     const Value ties =
                         in.list<float>({0.5, -0.5, 1.5, 2.5, -3.5, 0.49999997, 8388607.5, 8388609, 3e9});
                     const Value rounded = unary(Op::Round, ties);
                     results.insert(results.end(), {rounded, rounded - ties});
                     return results;
                   },
                   0, true});
  cases.push_back({"nan_passes_relu_and_stops_at_select",
                   [](CaseInputs& in) {
                     const Value x = in.list<float>({kNaN, -1, kInf, 2, -kInf});
                     const Value zero = splat(0, x->type);
                     return Values{binary(Op::Maximum, x, zero), binary(Op::Minimum, zero, x),
                                   select(binary(Op::Less, unary(Op::Abs, x), splat(kInf, x->type)), x, zero),
                                   binary(Op::NotEqual, x, x)};
                   },
                   0});
  for (const Shape& shape : {Shape{}, Shape{3, 0}, Shape{1, 1, 1}, Shape{70001}}) {
    cases.push_back({fmt::format("chain_of_rank_{}", shape.rank()), [=](CaseInputs& in) {
                       const Value x = in.floats(shape);
                       return Values{unary(Op::Tanh, x * in.floats(shape) + splat(0.25, x->type))};
                     }});
  }
}

void add_integer_cases(OpCases& cases) {
  cases.push_back({"int32_arithmetic",
                   [](CaseInputs& in) {
                     Values results = on_all_pairs<std::int32_t>(
                         in, {0, 1, -1, 7, -7, 3, 31, 32, 46341, (1 << 24) + 1, kLowestInt, kHighestInt},
                         {kArithmeticOps, kComparisonOps, kBitOps, kShiftOps});
                     for (const Op op : {Op::Negate, Op::Abs, Op::Sign, Op::Not}) {
                       results.push_back(unary(op, in.parameters[0]));
                     }
                     return results;
                   },
                   0});
  cases.push_back({"uint32_arithmetic",
                   [](CaseInputs& in) {
                     Values results =
                         on_all_pairs<std::uint32_t>(in, {0, 1, 7, 31, 32, 33, 0x80000000, 0x9e3779b9, 0xffffffff},
                                                     {kArithmeticOps, kComparisonOps, kBitOps, kShiftOps});
                     results.push_back(unary(Op::Not, in.parameters[0]));
                     return results;
                   },
                   0});
  cases.push_back({"bool_logic",
                   [](CaseInputs& in) {
                     Values results = on_all_pairs<bool>(in, {false, true}, {kComparisonOps, kBitOps});
                     results.push_back(unary(Op::Not, in.any(DType::Bool, {67})));
                     return results;
                   },
                   0});
  cases.push_back({"hashed_mask", [](CaseInputs& in) {
                     const Type type{DType::UInt32, {9, 35}};
                     Value bits = iota(type, 0) * splat(35, type) + iota(type, 1) +
                                  broadcast(in.any(DType::UInt32, {}), type.shape, {});
                     for (const double factor : {0x85ebca6bU, 0xc2b2ae35U}) {
                       bits =
                           binary(Op::Xor, bits, binary(Op::ShiftRight, bits, splat(13, type))) * splat(factor, type);
                     }
                     const Value x = in.floats(type.shape);
                     return Values{select(binary(Op::Less, bits, splat(3e9, type)), x, splat(0, x->type)), bits};
                   }});
  for (const DType dtype : kAllDTypes) {
    cases.push_back({fmt::format("select_and_convert_{}", dtype),
                     [=](CaseInputs& in) {
                       const Value condition = in.any(DType::Bool, {5, 13});
                       const Value x = in.any(dtype, {5, 13});
                       Values results{select(condition, x, in.any(dtype, {5, 13}))};
                       for (const DType to : kAllDTypes) results.push_back(convert(convert(x, to), DType::Float32));
                       for (const DType to : kAllDTypes) results.push_back(convert(x, to));
                       return results;
                     },
                     dtype == DType::Float32 ? 2 : 0});
  }
}

}  // namespace

OpCases elementwise_cases() {
  OpCases cases;
  add_float_cases(cases);
  add_extreme_cases(cases);
  add_integer_cases(cases);
  return cases;
}

}  // namespace kerata::check
