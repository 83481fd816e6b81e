#include "support/reference_ops.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "core/convert.h"

namespace kerata::test {
namespace {

using graph::Node;
using graph::Op;
using graph::Reduction;
using Index = graph::Sizes;
using Operands = std::vector<const Doubles*>;

// Calls `visit` with each index of `shape` and its row-major position.
template <class Visit>
void for_each_index(const Shape& shape, Visit visit) {
  const Index& sizes = shape.sizes();
  const std::int64_t count = shape.elements();
  Index index(sizes.size());
  for (std::int64_t position = 0; position < count; ++position) {
    visit(index, position);
    for (int axis = shape.rank() - 1; axis >= 0 && ++index[axis] == sizes[axis]; --axis) index[axis] = 0;
  }
}

// The row-major position in `shape` of the element whose index along each axis is `along(axis)`.
template <class Along>
std::int64_t position_in(const Shape& shape, Along along) {
  std::int64_t position = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) position = position * shape.sizes()[axis] + along(axis);
  return position;
}

double maximum_or_nan(double a, double b) { return std::isnan(a) || a > b ? a : b; }
double minimum_or_nan(double a, double b) { return std::isnan(a) || a < b ? a : b; }

double elementwise_op(const Node& node, double a, double b, double c) {
  const bool real = node.dtype() == DType::Float32;
  const auto whole = [](double x) { return static_cast<std::int64_t>(x); };
  const auto bits = [&](double x) { return static_cast<std::uint32_t>(whole(x)); };
  switch (node.op) {
    case Op::Negate: return -a;
    case Op::Abs: return std::abs(a);
    case Op::Sign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::Floor: return std::floor(a);
    case Op::Exp: return std::exp(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Rsqrt: return 1 / std::sqrt(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Logistic: return 1 / (1 + std::exp(-a));
    case Op::Erf: return std::erf(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Not: return a == 0;
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return real ? a * b : bits(a) * bits(b);
    case Op::Divide: return real ? a / b : b == 0 ? -1 : std::trunc(a / b);
    case Op::Remainder: return !real && b == 0 ? a : std::fmod(a, b);
    case Op::Power: return std::pow(a, b);
    case Op::Maximum: return maximum_or_nan(a, b);
    case Op::Minimum: return minimum_or_nan(a, b);
    case Op::And: return bits(a) & bits(b);
    case Op::Or: return bits(a) | bits(b);
    case Op::Xor: return bits(a) ^ bits(b);
    case Op::ShiftRight: return b < 32 ? bits(a) >> bits(b) : 0;
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Select: return a != 0 ? b : c;
    case Op::Convert:
      if (node.operands[0]->dtype() != DType::Float32) return a;
      return visit_dtype(node.dtype(), [&]<class T>(T) { return static_cast<double>(convert_element<T>(a)); });
    default: throw std::logic_error("not an elementwise op");
  }
}

// `total` and `next`, combined.
double reduced(Reduction reduction, double total, double next) {
  if (reduction == Reduction::Sum) return total + next;
  return reduction == Reduction::Max ? maximum_or_nan(total, next) : minimum_or_nan(total, next);
}

// The result of reducing no elements.
double empty_reduction(Reduction reduction, DType dtype) {
  if (reduction == Reduction::Sum) return 0;
  const double extreme = (reduction == Reduction::Max ? -1 : 1) * std::numeric_limits<double>::infinity();
  return visit_dtype(dtype, [&]<class T>(T) { return static_cast<double>(convert_element<T>(extreme)); });
}

// The positions in `input` of the window that gives element `at` of a pool's result, in row-major order.
Index pool_window(const Shape& input, const graph::PoolSpec& spec, const Index& at) {
  Index positions;
  for (std::int64_t dy = 0; dy < spec.window[0]; ++dy) {
    for (std::int64_t dx = 0; dx < spec.window[1]; ++dx) {
      const std::int64_t y = at[1] * spec.stride[0] + dy - spec.pad_low[0];
      const std::int64_t x = at[2] * spec.stride[1] + dx - spec.pad_low[1];
      if (y < 0 || y >= input[1] || x < 0 || x >= input[2]) continue;
      positions.push_back(((at[0] * input[1] + y) * input[2] + x) * input[3] + at[3]);
    }
  }
  return positions;
}

// Calls `visit` with the positions in the input, the kernel and the output of each product of a convolution.
template <class Visit>
void for_each_conv_term(const Shape& input, const Shape& kernel, const Shape& output, const graph::ConvSpec& spec,
                        Visit visit) {
  const Index& in = input.sizes();
  const Index& k = kernel.sizes();
  for_each_index(output, [&](const Index& at, std::int64_t out) {
    const std::int64_t first_channel = at[3] / (k[3] / spec.groups) * k[2];
    for (std::int64_t dy = 0; dy < k[0]; ++dy) {
      for (std::int64_t dx = 0; dx < k[1]; ++dx) {
        const std::int64_t y = at[1] * spec.stride[0] + dy * spec.dilation[0] - spec.pad_low[0];
        const std::int64_t x = at[2] * spec.stride[1] + dx * spec.dilation[1] - spec.pad_low[1];
        if (y < 0 || y >= in[1] || x < 0 || x >= in[2]) continue;
        for (std::int64_t c = 0; c < k[2]; ++c) {
          visit(((at[0] * in[1] + y) * in[2] + x) * in[3] + first_channel + c,
                ((dy * k[1] + dx) * k[2] + c) * k[3] + at[3], out);
        }
      }
    }
  });
}

void multiply_matrices(const Node& node, const Doubles& lhs, const Doubles& rhs, Doubles& out) {
  const auto& spec = node.get<graph::DotSpec>();
  const std::int64_t m = node.shape()[-2];
  const std::int64_t n = node.shape()[-1];
  const std::int64_t k = node.operands[0]->shape()[spec.transpose_lhs ? -2 : -1];
  for (std::int64_t position = 0; position < std::ssize(out); ++position) {
    const std::int64_t batch = position / (m * n);
    const std::int64_t i = position / n % m;
    const std::int64_t j = position % n;
    for (std::int64_t p = 0; p < k; ++p) {
      out[position] += lhs[batch * m * k + (spec.transpose_lhs ? p * m + i : i * k + p)] *
                       rhs[batch * k * n + (spec.transpose_rhs ? j * k + p : p * n + j)];
    }
  }
}

std::int64_t clamp_index(double index, std::int64_t last) {
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(index), 0, last);
}

}  // namespace

Doubles reference_op(const Node& node, const Operands& operands) {
  const Shape& shape = node.shape();
  Doubles out(shape.elements());
  const auto x = [&](std::size_t operand) -> const Doubles& { return *operands[operand]; };
  const auto shape_of = [&](std::size_t operand) -> const Shape& { return node.operands[operand]->shape(); };
  // Each element of the result comes from the first operand, at index `along(result's index, axis)`.
  const auto pull = [&](auto along) {
    for_each_index(shape, [&](const Index& at, std::int64_t i) {
      out[i] = x(0)[position_in(shape_of(0), [&](int axis) { return along(at, axis); })];
    });
  };
  // Each element of `operand` goes to the result, at index `along(operand's index, axis)`.
  const auto push = [&](std::size_t operand, auto along) {
    for_each_index(shape_of(operand), [&](const Index& at, std::int64_t i) {
      out[position_in(shape, [&](int axis) { return along(at, axis); })] = x(operand)[i];
    });
  };

  switch (node.op) {
    case Op::Constant: return to_doubles(node.get<Array>());
    case Op::Iota: for_each_index(shape, [&](const Index& at, std::int64_t i) { out[i] = at[node.get<int>()]; }); break;
    case Op::Reshape:
    case Op::StopGradient: return x(0);
    case Op::Broadcast: pull([&](const Index& at, int axis) { return at[node.get<Axes>()[axis]]; }); break;
    case Op::Transpose: push(0, [&](const Index& at, int axis) { return at[node.get<Axes>()[axis]]; }); break;
    case Op::Reverse:
      pull([&](const Index& at, int axis) {
        return std::ranges::count(node.get<Axes>(), axis) > 0 ? shape[axis] - 1 - at[axis] : at[axis];
      });
      break;
    case Op::Slice: {
      const auto& spec = node.get<graph::SliceSpec>();
      pull([&](const Index& at, int axis) { return spec.start[axis] + at[axis] * spec.stride[axis]; });
      break;
    }
    case Op::Pad: {
      const auto& spec = node.get<graph::PadSpec>();
      push(0, [&](const Index& at, int axis) { return spec.low[axis] + at[axis] * (spec.interior[axis] + 1); });
      break;
    }
    case Op::DynamicSlice:
      pull([&](const Index& at, int axis) {
        return at[axis] + clamp_index(x(1 + axis)[0], shape_of(0)[axis] - shape[axis]);
      });
      break;
    case Op::DynamicUpdateSlice:
      out = x(0);
      push(1, [&](const Index& at, int axis) {
        return at[axis] + clamp_index(x(2 + axis)[0], shape[axis] - shape_of(1)[axis]);
      });
      break;
    case Op::Concatenate: {
      std::int64_t offset = 0;
      for (std::size_t part = 0; part < operands.size(); ++part) {
        push(part, [&](const Index& at, int axis) { return at[axis] + (axis == node.get<int>() ? offset : 0); });
        offset += shape_of(part)[node.get<int>()];
      }
      break;
    }
    case Op::Gather:
      pull([&](const Index& at, int axis) {
        return axis == 0 ? clamp_index(x(1)[at[0]], shape_of(0)[0] - 1) : at[axis];
      });
      break;
    case Op::Scatter:
      out = x(0);
      for_each_index(shape_of(2), [&](const Index& at, std::int64_t i) {
        const std::int64_t row = clamp_index(x(1)[at[0]], shape[0] - 1);
        out[position_in(shape, [&](int axis) { return axis == 0 ? row : at[axis]; })] += x(2)[i];
      });
      break;
    case Op::Reduce: {
      const auto& spec = node.get<graph::ReduceSpec>();
      Axes kept;
      for (int axis = 0; axis < shape_of(0).rank(); ++axis) {
        if (std::ranges::count(spec.axes, axis) == 0) kept.push_back(axis);
      }
      std::ranges::fill(out, empty_reduction(spec.reduction, node.dtype()));
      for_each_index(shape_of(0), [&](const Index& at, std::int64_t i) {
        double& total = out[position_in(shape, [&](int axis) { return at[kept[axis]]; })];
        total = reduced(spec.reduction, total, x(0)[i]);
      });
      break;
    }
    case Op::ReduceWindow: {
      const auto& spec = node.get<graph::PoolSpec>();
      for_each_index(shape, [&](const Index& at, std::int64_t i) {
        out[i] = empty_reduction(spec.reduction, node.dtype());
        for (const auto j : pool_window(shape_of(0), spec, at)) out[i] = reduced(spec.reduction, out[i], x(0)[j]);
      });
      break;
    }
    case Op::MaxPoolGrad:
      for_each_index(shape_of(1), [&](const Index& at, std::int64_t i) {
        const Index window = pool_window(shape, node.get<graph::PoolSpec>(), at);
        const auto winner = std::ranges::max_element(window, {}, [&](std::int64_t j) { return x(0)[j]; });
        if (winner != window.end()) out[*winner] += x(1)[i];
      });
      break;
    case Op::Dot: multiply_matrices(node, x(0), x(1), out); break;
    case Op::Conv:
      for_each_conv_term(shape_of(0), shape_of(1), shape, node.get<graph::ConvSpec>(),
                         [&](auto input, auto kernel, auto output) { out[output] += x(0)[input] * x(1)[kernel]; });
      break;
    case Op::ConvInputGrad:
      for_each_conv_term(shape, shape_of(1), shape_of(0), node.get<graph::ConvSpec>(),
                         [&](auto input, auto kernel, auto output) { out[input] += x(0)[output] * x(1)[kernel]; });
      break;
    case Op::ConvKernelGrad:
      for_each_conv_term(shape_of(0), shape, shape_of(1), node.get<graph::ConvSpec>(),
                         [&](auto input, auto kernel, auto output) { out[kernel] += x(0)[input] * x(1)[output]; });
      break;
    default:
      for (std::size_t i = 0; i < out.size(); ++i) {
        out[i] = elementwise_op(node, x(0)[i], operands.size() > 1 ? x(1)[i] : 0, operands.size() > 2 ? x(2)[i] : 0);
      }
  }
  return out;
}

}  // namespace kerata::test
