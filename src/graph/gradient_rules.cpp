#include "graph/gradient_rules.h"

#include <algorithm>
#include <numbers>

#include "core/axes.h"
#include "core/format.h"
#include "graph/ops.h"

namespace kerata::graph {
namespace {

Value unary_gradient(const Value& y, const Value& g) {
  const Value& x = y->operands[0];
  const auto number = [&](double value) { return splat(value, y->type); };
  switch (y->op) {
    case Op::Negate: return -g;
    case Op::Abs: return select(binary(Op::LessEqual, number(0), x), g, -g);
    case Op::Exp: return g * y;
    case Op::Expm1: return g * (y + number(1));
    case Op::Log: return g / x;
    case Op::Log1p: return g / (x + number(1));
    case Op::Sqrt: return g * (number(0.5) / y);
    case Op::Rsqrt: return g * (number(-0.5) * (y / x));
    case Op::Tanh: return g * ((number(1) + y) * (number(1) - y));
    case Op::Logistic: return g * (y * (number(1) - y));
    case Op::Erf: return g * (number(2 * std::numbers::inv_sqrtpi) * unary(Op::Exp, -(x * x)));
    case Op::Sin: return g * unary(Op::Cos, x);
    case Op::Cos: return -(g * unary(Op::Sin, x));
    default: return nullptr;  // Sign and Floor are flat.
  }
}

Value binary_gradient(const Value& y, const Value& g, bool first) {
  const Value& a = y->operands[0];
  const Value& b = y->operands[1];
  const auto number = [&](double value) { return splat(value, y->type); };
  switch (y->op) {
    case Op::Add: return g;
    case Op::Subtract: return first ? g : -g;
    case Op::Multiply: return g * (first ? b : a);
    case Op::Divide: return first ? g / b : -(g * (y / b));
    case Op::Remainder: return first ? g : -(g * ((a - y) / b));
    case Op::Power: {
      const Value is_flat = binary(Op::Equal, first ? b : a, number(0));
      const Value slope = first ? b * binary(Op::Power, a, b - number(1)) : y * unary(Op::Log, a);
      return g * select(is_flat, number(0), slope);
    }
    default: break;
  }
  // ReLU's gradient reads its output alone, and has a form that backends recognise.
  if (y->op == Op::Maximum && first && splat_value(b) == 0.0) {
    return select(binary(Op::Less, number(0), y), g, number(0));
  }
  // The operands of Maximum or Minimum share the gradient where they tie.
  const Value share = select(binary(Op::Equal, a, b), g * number(0.5), g);
  return select(binary(Op::Equal, first ? a : b, y), share, number(0));
}

Value reduce_gradient(const Value& y, const Value& g) {
  const Value& x = y->operands[0];
  const auto& [reduction, axes] = y->get<ReduceSpec>();
  const auto spread = [&](const Value& reduced) {
    return broadcast(reduced, x->shape(), other_axes(x->shape(), axes));
  };
  if (reduction == Reduction::Sum) return spread(g);
  const Value is_extreme = convert(binary(Op::Equal, x, spread(y)), DType::Float32);
  return is_extreme * spread(g / reduce(is_extreme, Reduction::Sum, axes));
}

Value sum_pool_gradient(const Shape& input, const Value& g, const PoolSpec& spec) {
  const Shape& out = g->shape();
  PadSpec padding{Sizes(4), Sizes(4), Sizes(4)};
  if (spec.window == spec.stride && spec.pad_low == HeightWidth{} && spec.pad_high == HeightWidth{}) {
    // Windows that tile the input each hand their gradient to their own elements.
    const Value tiles = broadcast(g, {out[0], out[1], spec.window[0], out[2], spec.window[1], out[3]}, {0, 1, 3, 5});
    for (const int i : {0, 1}) padding.high[i + 1] = input[i + 1] % spec.window[i];
    return pad(reshape(tiles, {out[0], out[1] * spec.window[0], out[2] * spec.window[1], out[3]}), padding);
  }
  for (const int i : {0, 1}) {
    padding.low[i + 1] = spec.window[i] - 1 - spec.pad_low[i];
    padding.high[i + 1] = input[i + 1] + spec.pad_low[i] - 1 - (out[i + 1] - 1) * spec.stride[i];
    padding.interior[i + 1] = spec.stride[i] - 1;
  }
  return reduce_window(pad(g, padding), {.reduction = Reduction::Sum, .window = spec.window});
}

Value dot_gradient(const Value& y, const Value& g, bool first) {
  const auto [lhs_turned, rhs_turned] = y->get<DotSpec>();
  const Value& lhs = y->operands[0];
  const Value& rhs = y->operands[1];
  if (first) return lhs_turned ? dot(rhs, g, {rhs_turned, true}) : dot(g, rhs, {false, !rhs_turned});
  return rhs_turned ? dot(g, lhs, {true, lhs_turned}) : dot(lhs, g, {!lhs_turned, false});
}

// The three convolution ops are one another's gradients.
Value conv_gradient(const Value& y, const Value& g, bool first) {
  const auto& spec = y->get<ConvSpec>();
  const Value& a = y->operands[0];
  const Value& b = y->operands[1];
  switch (y->op) {
    case Op::Conv: return first ? conv_input_grad(g, b, a->shape(), spec) : conv_kernel_grad(a, g, b->shape(), spec);
    case Op::ConvInputGrad: return first ? conv(g, b, spec) : conv_kernel_grad(g, a, b->shape(), spec);
    default: return first ? conv_input_grad(b, g, a->shape(), spec) : conv(a, g, spec);
  }
}

Value transpose_gradient(const Value& y, const Value& g) {
  const Axes& order = y->get<Axes>();
  Axes inverse(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return transpose(g, inverse);
}

Value slice_gradient(const Value& y, const Value& g) {
  const auto& spec = y->get<SliceSpec>();
  PadSpec padding{spec.start, {}, {}};
  for (int axis = 0; axis < y->shape().rank(); ++axis) {
    const std::int64_t span = y->shape()[axis] == 0 ? 0 : (y->shape()[axis] - 1) * spec.stride[axis] + 1;
    padding.high.push_back(y->operands[0]->shape()[axis] - spec.start[axis] - span);
    padding.interior.push_back(spec.stride[axis] - 1);
  }
  return pad(g, padding);
}

Value pad_gradient(const Value& y, const Value& g) {
  const auto& spec = y->get<PadSpec>();
  SliceSpec part{spec.low, {}, {}};
  for (int axis = 0; axis < y->shape().rank(); ++axis) {
    part.limit.push_back(y->shape()[axis] - spec.high[axis]);
    part.stride.push_back(spec.interior[axis] + 1);
  }
  return slice(g, part);
}

Value concatenate_gradient(const Value& y, const Value& g, std::size_t index) {
  const int axis = y->get<int>();
  const std::size_t rank = y->shape().rank();
  SliceSpec part{Sizes(rank, 0), y->shape().sizes(), Sizes(rank, 1)};
  for (std::size_t i = 0; i < index; ++i) part.start[axis] += y->operands[i]->shape()[axis];
  part.limit[axis] = part.start[axis] + y->operands[index]->shape()[axis];
  return slice(g, part);
}

}  // namespace

Value operand_gradient(const Value& y, const Value& g, std::size_t index) {
  if (is_unary(y->op)) return unary_gradient(y, g);
  if (is_binary(y->op)) return binary_gradient(y, g, index == 0);
  const Values& in = y->operands;
  const Value& x = in[index];
  const auto starts_after = [&](int arrays) { return Values(in.begin() + arrays, in.end()); };
  switch (y->op) {
    case Op::Select: return index == 1 ? select(in[0], g, splat(0, g->type)) : select(in[0], splat(0, g->type), g);
    case Op::Broadcast: return reduce(g, Reduction::Sum, other_axes(y->shape(), y->get<Axes>()));
    case Op::Reshape: return reshape(g, x->shape());
    case Op::Transpose: return transpose_gradient(y, g);
    case Op::Reverse: return reverse(g, y->get<Axes>());
    case Op::Slice: return slice_gradient(y, g);
    case Op::Pad: return pad_gradient(y, g);
    case Op::DynamicSlice: return dynamic_update_slice(splat(0, x->type), g, starts_after(1));
    case Op::DynamicUpdateSlice:
      return index == 0 ? dynamic_update_slice(g, splat(0, in[1]->type), starts_after(2))
                        : dynamic_slice(g, starts_after(2), x->shape());
    case Op::Concatenate: return concatenate_gradient(y, g, index);
    case Op::Gather: return scatter_add(g, in[1], x->shape()[0]);
    case Op::ScatterAdd: return gather(g, in[1]);
    case Op::Reduce: return reduce_gradient(y, g);
    case Op::ReduceWindow:
      return y->get<PoolSpec>().reduction == Reduction::Max ? max_pool_grad(x, g, y->get<PoolSpec>())
                                                            : sum_pool_gradient(x->shape(), g, y->get<PoolSpec>());
    case Op::MaxPoolGrad:
      if (index == 0) return nullptr;
      reject("max pooling has no second derivative in Kerata");
    case Op::Dot: return dot_gradient(y, g, index == 0);
    case Op::Conv:
    case Op::ConvInputGrad:
    case Op::ConvKernelGrad: return conv_gradient(y, g, index == 0);
    case Op::AllReduce: return all_reduce(g);
    default: throw Error(fmt::format("{} has no gradient rule", to_string(y->op)));
  }
}

}  // namespace kerata::graph
