#include <numbers>
#include "backends/onnx/item.h"

namespace kerata::backends::onnx {
namespace {

using graph::Op;

// Runtimes compare and choose among few types, so the others pass through one of those.
std::optional<std::int64_t> wider_code(DType dtype) {
  if (dtype == DType::Float32 || dtype == DType::Int32) return std::nullopt;
  return dtype == DType::UInt32 ? kInt64 : type_code(is_float(dtype) ? DType::Float32 : DType::Int32);
}

Name widened(Builder& builder, const Name& x, DType dtype) {
  const std::optional<std::int64_t> code = wider_code(dtype);
  return code ? builder.cast(x, *code) : x;
}

// Near zero, these two keep the digits that 1 + x would lose.
Name exp_minus_one(Builder& b, const Name& x) {
  return b.add("Mul",
               {b.add("Tanh", {b.add("Mul", {x, b.scalar(0.5)})}), b.add("Add", {b.add("Exp", {x}), b.scalar(1)})});
}

Name log_of_one_plus(Builder& b, const Name& x) {
  const Name one = b.scalar(1), sum = b.add("Add", {x, one}), log = b.add("Log", {sum});
  const Name corrected = b.add("Mul", {log, b.add("Div", {x, b.add("Sub", {sum, one})})});
  return b.add("Where", {b.add("Equal", {sum, one}), x, b.add("Where", {b.add("Less", {x, one}), corrected, log})});
}

Name angle_of(Builder& b, const Name& y, const Name& x) {
  const Name zero = b.scalar(0);
  const Name right =
      b.add("Where", {b.add("Equal", {y, zero}), y, b.add("Atan", {b.add("Div", {y, b.add("Abs", {x})})})});
  const Name half_turn =
      b.add("Where", {b.add("Less", {y, zero}), b.scalar(-std::numbers::pi), b.scalar(std::numbers::pi)});
  return b.add("Where", {b.add("Less", {x, zero}), b.add("Sub", {half_turn, right}), right});
}

// A float stops at the ends of a narrow integer type.
Name converted(Builder& b, Name x, DType from, DType to) {
  if (is_float(from) && is_integer(to) && size_of(to) < 4) {
    const double count = 1 << (8 * size_of(to)), least = kind_of(to) == DTypeKind::Unsigned ? 0 : -count / 2;
    x = b.add("Clip", {widened(b, x, from), b.scalar(least), b.scalar(least + count - 1)});
  }
  return b.cast(x, type_code(to));
}

// Runtimes fuse Relu and Clip into a product, but not Max and Min.
Name extreme(const Step& step, const Names& in) {
  const bool is_maximum = step.node.op == Op::Maximum;
  const std::optional<double> bound = step.operands[1]->number();
  Builder& b = step.builder;
  if (!bound || step.node.dtype != DType::Float32) return b.add(is_maximum ? "Max" : "Min", in);
  if (is_maximum && bound == 0) return b.add("Relu", {in[0]});
  return b.add("Clip", is_maximum ? Names{in[0], b.scalar(*bound)} : Names{in[0], "", b.scalar(*bound)});
}

Name shifted(const Step& step, const Names& in) {
  Builder& b = step.builder;
  const bool is_left = step.node.op == Op::ShiftLeft;
  if (!is_left && step.node.dtype == DType::Int32) step.refuse("on signed numbers");
  const std::int64_t code = type_code(DType::UInt32);
  const Name moved =
      b.add("BitShift", {b.cast(in[0], code), b.cast(in[1], code)}, {{"direction", is_left ? "LEFT" : "RIGHT"}});
  const Name fits = b.add("Less", {b.cast(b.cast(in[1], code), kInt64), b.integer(32)});
  return b.cast(choose(b, fits, moved, b.scalar(0, DType::UInt32), DType::UInt32), type_code(step.node.dtype));
}

Name computed(const Step& step, Names in) {
  static const std::map<Op, std::string> kNamesakes{{Op::Negate, "Neg"},   {Op::Abs, "Abs"},
                                                    {Op::Sign, "Sign"},    {Op::Floor, "Floor"},
                                                    {Op::Round, "Round"},  {Op::Exp, "Exp"},
                                                    {Op::Log, "Log"},      {Op::Sqrt, "Sqrt"},
                                                    {Op::Tanh, "Tanh"},    {Op::Logistic, "Sigmoid"},
                                                    {Op::Erf, "Erf"},      {Op::Sin, "Sin"},
                                                    {Op::Cos, "Cos"},      {Op::Add, "Add"},
                                                    {Op::Subtract, "Sub"}, {Op::Multiply, "Mul"},
                                                    {Op::Divide, "Div"},   {Op::Power, "Pow"},
                                                    {Op::Equal, "Equal"},  {Op::NotEqual, "Equal"},
                                                    {Op::Less, "Less"},    {Op::LessEqual, "LessOrEqual"},
                                                    {Op::Not, "Not"},      {Op::And, "And"},
                                                    {Op::Or, "Or"},        {Op::Xor, "Xor"}};
  Builder& b = step.builder;
  const Op op = step.node.op;
  const DType dtype = step.operands.back()->dtype();
  if (graph::is_comparison(op)) {
    const Name found = b.add(kNamesakes.at(op), {widened(b, in[0], dtype), widened(b, in[1], dtype)});
    return op == Op::NotEqual ? b.add("Not", {found}) : found;
  }
  switch (op) {
    case Op::Expm1: return exp_minus_one(b, in[0]);
    case Op::Log1p: return log_of_one_plus(b, in[0]);
    case Op::Rsqrt: return b.add("Reciprocal", {b.add("Sqrt", in)});
    case Op::Atan2: return angle_of(b, in[0], in[1]);
    case Op::Remainder: return b.add("Mod", in, {{"fmod", 1}});
    case Op::Maximum:
    case Op::Minimum: return extreme(step, in);
    case Op::ShiftLeft:
    case Op::ShiftRight: return shifted(step, in);
    case Op::Select: return choose(b, in[0], in[1], in[2], dtype);
    case Op::Convert: return converted(b, in[0], dtype, step.node.dtype);
    case Op::Bitcast:
      if (is_float(dtype) || is_float(step.node.dtype)) step.refuse("of floats");
      return b.cast(in[0], type_code(step.node.dtype));
    case Op::Not:
    case Op::And:
    case Op::Or:
    case Op::Xor: return b.add((dtype == DType::Bool ? "" : "Bitwise") + kNamesakes.at(op), in);
    default: return b.add(kNamesakes.at(op), in);
  }
}

}  // namespace

Name choose(Builder& builder, const Name& condition, const Name& if_true, const Name& if_false, DType dtype) {
  const Name chosen =
      builder.add("Where", {condition, widened(builder, if_true, dtype), widened(builder, if_false, dtype)});
  return wider_code(dtype) ? builder.cast(chosen, type_code(dtype)) : chosen;
}

Item write_elementwise(const Step& step) {
  const Layout layout =
      std::ranges::count(step.operands, Layout::First, &Item::layout) > 0 ? Layout::First : Layout::Last;
  // Quantizers and runtimes know a bias as a vector.
  if (const Item &x = *step.operands[0], &bias = *step.operands.back();
      step.node.op == Op::Add && !x.is_partial && bias.is_partial && bias.constant.defined() &&
      bias.constant.size() > 1 && bias.constant.size() == bias.constant.shape()[-1] &&
      (x.with_bias || layout == Layout::Last)) {
    const Name vector = step.builder.constant(bias.constant.reshape({-1}));
    return {step.node, x.with_bias ? x.with_bias(vector) : step.builder.add("Add", {step.whole(0), vector}), layout};
  }
  Names inputs;
  for (Item* operand : step.operands) inputs.push_back(operand->partial(step.builder, layout));
  const bool is_partial = std::ranges::all_of(step.operands, [](const Item* x) { return x->is_partial; });
  return {step.node, computed(step, inputs), layout, is_partial};
}

}  // namespace kerata::backends::onnx
