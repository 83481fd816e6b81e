#include "support/reference_ops.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "core/convert.h"
#include "support/reference_positions.h"

namespace kerata::test {
namespace {

using graph::Combine;
using graph::Node;
using graph::Op;
using graph::Reduction;

std::int64_t as_whole(double x) { return static_cast<std::int64_t>(x); }
std::uint32_t as_bits(double x) { return static_cast<std::uint32_t>(as_whole(x)); }
std::uint32_t shift_count(double x) { return std::min(as_bits(x), 32U); }

double converted_element(double x, DType dtype) {
  if (is_float(dtype)) return x;
  return visit_dtype(dtype, [&]<class T>(T) { return static_cast<double>(convert_element<T>(x)); });
}

double with_same_bits(double x, DType from, DType to) {
  std::uint32_t bits = 0;
  visit_dtype(from, [&]<class T>(T) {
    const auto element = static_cast<T>(x);
    std::memcpy(&bits, &element, sizeof element);
  });
  return visit_dtype(to, [&]<class T>(T element) {
    std::memcpy(static_cast<void*>(&element), &bits, sizeof element);
    return static_cast<double>(element);
  });
}

double reduced(Reduction reduction, DType dtype, double total, double next) {
  switch (reduction) {
    case Reduction::Sum: return total + next;
    case Reduction::Product: return is_float(dtype) ? total * next : as_bits(total) * as_bits(next);
    case Reduction::Max: return std::isnan(total) || total > next ? total : next;
    case Reduction::Min: break;
  }
  return std::isnan(total) || total < next ? total : next;
}

// The result of reducing no elements.
double empty_reduction(Reduction reduction, DType dtype) {
  if (reduction == Reduction::Sum || reduction == Reduction::Product) return reduction == Reduction::Product;
  return converted_element((reduction == Reduction::Max ? -1 : 1) * std::numeric_limits<double>::infinity(), dtype);
}

double scattered(Combine combine, DType dtype, double old, double update) {
  switch (combine) {
    case Combine::Add: return reduced(Reduction::Sum, dtype, old, update);
    case Combine::Max: return reduced(Reduction::Max, dtype, old, update);
    case Combine::Min: return reduced(Reduction::Min, dtype, old, update);
    case Combine::Multiply: return reduced(Reduction::Product, dtype, old, update);
    case Combine::Set: break;
  }
  return update;
}

Doubles cumulated(const Node& node, Doubles x) {
  const auto& spec = node.get<graph::CumulateSpec>();
  const std::int64_t length = node.shape()[spec.axis], stride = node.shape().slice(spec.axis + 1).elements();
  for (std::int64_t done = 0; done < std::ssize(x); ++done) {
    if (done / stride % length == 0) continue;
    const std::int64_t i = spec.reverse ? std::ssize(x) - 1 - done : done;
    x[i] = reduced(spec.reduction, node.dtype(), x[spec.reverse ? i + stride : i - stride], x[i]);
  }
  return x;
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

}  // namespace

Doubles reference_op(const Node& node, const std::vector<const Doubles*>& operands) {
  const Shape& shape = node.shape();
  const DType dtype = node.dtype();
  const bool real = is_float(dtype);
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
  // Each element of the result is `f` of those of the operands.
  const auto each = [&]<class F>(F f) {
    for (std::size_t i = 0; i < out.size(); ++i) {
      if constexpr (std::is_invocable_v<F, double>) {
        out[i] = f(x(0)[i]);
      } else {
        out[i] = f(x(0)[i], x(1)[i]);
      }
    }
    return std::move(out);
  };

  switch (node.op) {
    case Op::Constant: return to_doubles(node.get<Array>());
    case Op::Iota: for_each_index(shape, [&](const Index& at, std::int64_t i) { out[i] = at[node.get<int>()]; }); break;

    case Op::Negate: return each(std::negate());
    case Op::Abs: return each([](double a) { return std::abs(a); });
    case Op::Sign: return each([](double a) { return a > 0 ? 1 : a < 0 ? -1 : a; });
    case Op::Floor: return each([](double a) { return std::floor(a); });
    case Op::Round: return each([](double a) { return std::nearbyint(a); });
    case Op::Exp: return each([](double a) { return std::exp(a); });
    case Op::Expm1: return each([](double a) { return std::expm1(a); });
    case Op::Log: return each([](double a) { return std::log(a); });
    case Op::Log1p: return each([](double a) { return std::log1p(a); });
    case Op::Sqrt: return each([](double a) { return std::sqrt(a); });
    case Op::Rsqrt: return each([](double a) { return 1 / std::sqrt(a); });
    case Op::Tanh: return each([](double a) { return std::tanh(a); });
    case Op::Logistic: return each([](double a) { return 1 / (1 + std::exp(-a)); });
    case Op::Erf: return each([](double a) { return std::erf(a); });
    case Op::Sin: return each([](double a) { return std::sin(a); });
    case Op::Cos: return each([](double a) { return std::cos(a); });
    case Op::Not: return each([&](double a) { return dtype == DType::Bool ? 1 - a : -1 - a; });
    case Op::Add: return each(std::plus());
    case Op::Subtract: return each(std::minus());
    case Op::Multiply: return each([&](double a, double b) { return reduced(Reduction::Product, dtype, a, b); });
    case Op::Divide: return each([&](double a, double b) { return real ? a / b : b == 0 ? -1 : std::trunc(a / b); });
    case Op::Remainder: return each([&](double a, double b) { return !real && b == 0 ? a : std::fmod(a, b); });
    case Op::Power: return each([](double a, double b) { return std::pow(a, b); });
    case Op::Atan2: return each([](double a, double b) { return std::atan2(a, b); });
    case Op::Maximum: return each([&](double a, double b) { return reduced(Reduction::Max, dtype, a, b); });
    case Op::Minimum: return each([&](double a, double b) { return reduced(Reduction::Min, dtype, a, b); });
    case Op::And: return each([](double a, double b) { return as_bits(a) & as_bits(b); });
    case Op::Or: return each([](double a, double b) { return as_bits(a) | as_bits(b); });
    case Op::Xor: return each([](double a, double b) { return as_bits(a) ^ as_bits(b); });
    case Op::ShiftLeft:
      return each([](double a, double b) { return static_cast<std::uint32_t>(as_whole(a) << shift_count(b)); });
    case Op::ShiftRight: return each([](double a, double b) { return as_whole(a) >> shift_count(b); });
    case Op::Equal: return each(std::equal_to());
    case Op::NotEqual: return each(std::not_equal_to());
    case Op::Less: return each(std::less());
    case Op::LessEqual: return each(std::less_equal());
    case Op::Select:
      for (std::size_t i = 0; i < out.size(); ++i) out[i] = x(x(0)[i] != 0 ? 1 : 2)[i];
      break;
    case Op::Convert:
      return is_float(node.operands[0]->dtype()) ? each([&](double a) { return converted_element(a, dtype); }) : x(0);
    case Op::Bitcast: return each([&](double a) { return with_same_bits(a, node.operands[0]->dtype(), dtype); });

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
      for_each_index(shape, [&](const Index& at, std::int64_t i) { out[i] = x(0)[position_in_table(node, x(1), at)]; });
      break;
    case Op::Scatter:
      out = x(0);
      for_each_index(shape_of(2), [&](const Index& at, std::int64_t i) {
        double& element = out[position_in_table(node, x(1), at)];
        element = scattered(node.get<Combine>(), dtype, element, x(2)[i]);
      });
      break;

    case Op::Reduce: {
      const auto& spec = node.get<graph::ReduceSpec>();
      Axes kept;
      for (int axis = 0; axis < shape_of(0).rank(); ++axis) {
        if (std::ranges::count(spec.axes, axis) == 0) kept.push_back(axis);
      }
      std::ranges::fill(out, empty_reduction(spec.reduction, dtype));
      for_each_index(shape_of(0), [&](const Index& at, std::int64_t i) {
        double& total = out[position_in(shape, [&](int axis) { return at[kept[axis]]; })];
        total = reduced(spec.reduction, dtype, total, x(0)[i]);
      });
      break;
    }
    case Op::Cumulate: return cumulated(node, x(0));
    case Op::ReduceWindow: {
      const auto& spec = node.get<graph::PoolSpec>();
      for_each_pool_window(shape_of(0), shape, spec, [&](std::int64_t i, const Index& window) {
        out[i] = empty_reduction(spec.reduction, dtype);
        for (const std::int64_t j : window) out[i] = reduced(spec.reduction, dtype, out[i], x(0)[j]);
      });
      break;
    }
    case Op::MaxPoolGrad:
      for_each_pool_window(shape, shape_of(1), node.get<graph::PoolSpec>(), [&](std::int64_t i, const Index& window) {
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

    case Op::Parameter:
    case Op::ReplicaId:
    case Op::AllReduce:
    case Op::ReduceScatter:
    case Op::AllGather:
    case Op::Sort:
    case Op::Scan:
    case Op::While:
    case Op::Cond:
    case Op::Call:
    case Op::Composite:
    case Op::Result: throw std::logic_error("this op is left to the evaluator");
  }
  return out;
}

std::vector<Doubles> reference_sort(const Doubles& x, std::int64_t length) {
  Doubles values, indices;
  for (auto row = x.begin(); row != x.end(); row += length) {
    Index order(length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::int64_t i, std::int64_t j) {
      return row[i] < row[j] || (std::isnan(row[j]) && !std::isnan(row[i]));
    });
    for (const std::int64_t i : order) {
      values.push_back(row[i]);
      indices.push_back(static_cast<double>(i));
    }
  }
  return {values, indices};
}

}  // namespace kerata::test
