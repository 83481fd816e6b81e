#include <numbers>

#include "graph/definitions/rules.h"

namespace kerata::graph::definitions {
namespace {

// All operands have the result's type, which is one of these.
template <DType... Allowed>
Type all_in(const Node& node) {
  for (const Value& operand : node.operands) expect_type(node, operand, node.operands[0]->type);
  expect_dtype(node, node.operands[0], {Allowed...});
  return node.operands[0]->type;
}

constexpr auto kFloats = all_in<DType::Float32>;
constexpr auto kSigned = all_in<DType::Float32, DType::Int32>;
constexpr auto kNumbers = all_in<DType::Float32, DType::Int32, DType::UInt32>;
constexpr auto kIntegers = all_in<DType::Int32, DType::UInt32>;
constexpr auto kBits = all_in<DType::Bool, DType::Int32, DType::UInt32>;

constexpr Definition elementwise(std::string_view name, std::size_t operands, decltype(Definition::type) type,
                                 decltype(Definition::gradient) gradient = nullptr) {
  return {.name = name,
          .traits = kElementwise,
          .operands = operands,
          .type = type,
          .gradient = gradient,
          .is_independent_along = along_any_axis};
}

// y = op(x), and `Rule` is a function of (x, y, g).
template <class Rule>
constexpr Definition unary_op(std::string_view name, decltype(Definition::type) type, Rule /*gradient*/) {
  return elementwise(name, 1, type, [](const Value& y, const Value& g, std::size_t) -> Value {  //
    return Rule{}(y->operands[0], y, g);
  });
}

// y = op(a, b), and `Rule` is a function of (a, b, y, g, whether a's gradient is asked for).
template <class Rule>
constexpr Definition binary_op(std::string_view name, decltype(Definition::type) type, Rule /*gradient*/) {
  return elementwise(name, 2, type, [](const Value& y, const Value& g, std::size_t operand) -> Value {
    return Rule{}(y->operands[0], y->operands[1], y, g, operand == 0);
  });
}

constexpr Definition comparison(std::string_view name) {
  Definition definition = elementwise(name, 2, [](const Node& node) -> Type {
    expect_type(node, node.operands[1], node.operands[0]->type);
    return {DType::Bool, operand_shape(node)};
  });
  definition.traits |= kComparison;
  return definition;
}

// The operands share the gradient where they tie.
Value gradient_of_winner(const Value& own, const Value& other, const Value& y, const Value& g) {
  return kept_where(equal(own, y), select(equal(own, other), g * like(g, 0.5), g));
}

using V = const Value&;

}  // namespace

// clang-format off
constexpr Definition kNegate = unary_op("negate", kSigned, [](V, V, V g) { return -g; });
constexpr Definition kAbs = unary_op("abs", kSigned, [](V x, V, V g) {
  return select(binary(Op::LessEqual, like(x, 0), x), g, -g);
});
constexpr Definition kSign = elementwise("sign", 1, kSigned);
constexpr Definition kFloor = elementwise("floor", 1, kFloats);
constexpr Definition kRound = elementwise("round", 1, kFloats);
constexpr Definition kExp = unary_op("exp", kFloats, [](V, V y, V g) { return g * y; });
constexpr Definition kExpm1 = unary_op("expm1", kFloats, [](V, V y, V g) { return g * (y + like(y, 1)); });
constexpr Definition kLog = unary_op("log", kFloats, [](V x, V, V g) { return g / x; });
constexpr Definition kLog1p = unary_op("log1p", kFloats, [](V x, V, V g) { return g / (x + like(x, 1)); });
constexpr Definition kSqrt = unary_op("sqrt", kFloats, [](V, V y, V g) { return g * (like(y, 0.5) / y); });
constexpr Definition kRsqrt = unary_op("rsqrt", kFloats, [](V x, V y, V g) { return g * (like(y, -0.5) * (y / x)); });
constexpr Definition kTanh = unary_op("tanh", kFloats, [](V, V y, V g) {
  return g * ((like(y, 1) + y) * (like(y, 1) - y));
});
constexpr Definition kLogistic = unary_op("logistic", kFloats, [](V, V y, V g) { return g * (y * (like(y, 1) - y)); });
constexpr Definition kErf = unary_op("erf", kFloats, [](V x, V, V g) {
  return g * (like(x, 2 * std::numbers::inv_sqrtpi) * unary(Op::Exp, -(x * x)));
});
constexpr Definition kSin = unary_op("sin", kFloats, [](V x, V, V g) { return g * unary(Op::Cos, x); });
constexpr Definition kCos = unary_op("cos", kFloats, [](V x, V, V g) { return -(g * unary(Op::Sin, x)); });
constexpr Definition kNot = elementwise("not", 1, kBits);

constexpr Definition kAdd = binary_op("add", kNumbers, [](V, V, V, V g, bool) { return g; });
constexpr Definition kSubtract = binary_op("subtract", kNumbers, [](V, V, V, V g, bool first) {
  return first ? g : -g;
});
constexpr Definition kMultiply = binary_op("multiply", kNumbers, [](V a, V b, V, V g, bool first) {
  return g * (first ? b : a);
});
constexpr Definition kDivide = binary_op("divide", kNumbers, [](V, V b, V y, V g, bool first) {
  return first ? g / b : -(g * (y / b));
});
constexpr Definition kRemainder = binary_op("remainder", kNumbers, [](V a, V b, V y, V g, bool first) {
  return first ? g : -(g * ((a - y) / b));
});
constexpr Definition kPower = binary_op("power", kFloats, [](V a, V b, V y, V g, bool first) {
  const Value slope = first ? b * binary(Op::Power, a, b - like(b, 1)) : y * unary(Op::Log, a);
  return g * select(equal(first ? b : a, like(y, 0)), like(y, 0), slope);
});
constexpr Definition kAtan2 = binary_op("atan2", kFloats, [](V a, V b, V, V g, bool first) {
  return g * ((first ? b : -a) / (a * a + b * b));
});
constexpr Definition kMaximum = binary_op("maximum", kNumbers, [](V a, V b, V y, V g, bool first) {
  // ReLU's gradient reads its output alone, and has a form that backends recognise.
  if (first && splat_value(b) == 0.0) return kept_where(binary(Op::Less, like(y, 0), y), g);
  return gradient_of_winner(first ? a : b, first ? b : a, y, g);
});
constexpr Definition kMinimum = binary_op("minimum", kNumbers, [](V a, V b, V y, V g, bool first) {
  return gradient_of_winner(first ? a : b, first ? b : a, y, g);
});
// clang-format on

constexpr Definition kAnd = elementwise("and", 2, kBits);
constexpr Definition kOr = elementwise("or", 2, kBits);
constexpr Definition kXor = elementwise("xor", 2, kBits);
constexpr Definition kShiftLeft = elementwise("shift_left", 2, kIntegers);
constexpr Definition kShiftRight = elementwise("shift_right", 2, kIntegers);

constexpr Definition kEqual = comparison("equal");
constexpr Definition kNotEqual = comparison("not_equal");
constexpr Definition kLess = comparison("less");
constexpr Definition kLessEqual = comparison("less_equal");

constexpr Definition kSelect = elementwise(
    "select", 3,
    [](const Node& node) {
      expect_type(node, node.operands[0], {DType::Bool, operand_shape(node, 1)});
      expect_type(node, node.operands[2], node.operands[1]->type);
      return node.operands[1]->type;
    },
    [](V y, V g, std::size_t operand) {
      return operand == 1 ? kept_where(y->operands[0], g) : select(y->operands[0], like(g, 0), g);
    });

constexpr Definition kConvert = unary_op(
    "convert", [](const Node& node) { return Type{node.dtype(), operand_shape(node)}; }, [](V, V, V g) { return g; });

constexpr Definition kBitcast = elementwise("bitcast", 1, [](const Node& node) -> Type {
  const DType from = node.operands[0]->dtype(), to = node.dtype();
  if (size_of(from) != size_of(to) || from == DType::Bool || to == DType::Bool) {
    reject("cannot read the bits of {} as {}", from, to);
  }
  return {to, operand_shape(node)};
});

}  // namespace kerata::graph::definitions
