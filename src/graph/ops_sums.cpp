#include "core/axes.h"
#include "graph/make_node.h"
#include "graph/ops.h"

namespace kerata::graph {
namespace {

void expect_images(Op op, const Value& x) {
  expect_dtype(op, x, {DType::Float32});
  expect_rank(op, x, 4);
}

// How many times a window fits along an axis.
std::int64_t window_positions(std::int64_t size, std::int64_t window, std::int64_t stride, std::int64_t pad_low,
                              std::int64_t pad_high) {
  if (window < 1 || stride < 1) reject("a window and its stride must be at least 1, found {} and {}", window, stride);
  if (pad_low < 0 || pad_high < 0) reject("padding must not be negative");
  if (window > size + pad_low + pad_high) reject("a window of {} does not fit an axis of size {}", window, size);
  return (size + pad_low + pad_high - window) / stride + 1;
}

Type pooled_type(Op op, const Value& x, const PoolSpec& spec) {
  expect_images(op, x);
  if (spec.reduction == Reduction::Min) reject("{} takes a sum or a maximum", to_string(op));
  Type type = x->type;
  for (const int i : {0, 1}) {
    type.shape[i + 1] =
        window_positions(type.shape[i + 1], spec.window[i], spec.stride[i], spec.pad_low[i], spec.pad_high[i]);
    if (std::max(spec.pad_low[i], spec.pad_high[i]) >= spec.window[i])
      reject("a window must be wider than its padding");
  }
  return type;
}

Type convolved_type(const Shape& input, const Shape& kernel, const ConvSpec& spec) {
  if (input.rank() != 4 || kernel.rank() != 4 || spec.groups < 1 || input[3] != kernel[2] * spec.groups ||
      kernel[3] % spec.groups != 0) {
    reject("cannot convolve {} with the kernel {} in {} group(s)", input, kernel, spec.groups);
  }
  Shape shape = input.with(3, kernel[3]);
  for (const int i : {0, 1}) {
    if (spec.dilation[i] < 1) reject("a dilation must be at least 1, found {}", spec.dilation[i]);
    const std::int64_t window = (kernel[i] - 1) * spec.dilation[i] + 1;
    shape[i + 1] = window_positions(input[i + 1], window, spec.stride[i], spec.pad_low[i], spec.pad_high[i]);
  }
  return {DType::Float32, shape};
}

}  // namespace

Value reduce(const Value& x, Reduction reduction, Axes axes) {
  expect_dtype(Op::Reduce, x, {DType::Float32, DType::Int32, DType::UInt32});
  std::ranges::sort(axes);
  expect_ascending_axes(Op::Reduce, axes, x->shape());
  if (axes.empty()) return x;
  Sizes kept;
  for (const int axis : other_axes(x->shape(), axes)) kept.push_back(x->shape()[axis]);
  return make_node(Op::Reduce, {x->dtype(), Shape(kept)}, {x}, ReduceSpec{reduction, std::move(axes)});
}

Value reduce_window(const Value& x, const PoolSpec& spec) {
  return make_node(Op::ReduceWindow, pooled_type(Op::ReduceWindow, x, spec), {x}, spec);
}

Value max_pool_grad(const Value& x, const Value& gradient, const PoolSpec& spec) {
  expect_type(Op::MaxPoolGrad, gradient, pooled_type(Op::MaxPoolGrad, x, spec));
  return make_node(Op::MaxPoolGrad, x->type, {x, gradient}, spec);
}

Value dot(const Value& lhs, const Value& rhs, DotSpec spec) {
  expect_dtype(Op::Dot, lhs, {DType::Float32});
  expect_dtype(Op::Dot, rhs, {DType::Float32});
  const Shape& a = lhs->shape();
  const Shape& b = rhs->shape();
  if (a.rank() < 2 || a.rank() > 3 || a.rank() != b.rank() || a.slice(0, -2) != b.slice(0, -2) ||
      a[spec.transpose_lhs ? -2 : -1] != b[spec.transpose_rhs ? -1 : -2]) {
    reject("cannot multiply matrices of shapes {} and {}", a, b);
  }
  const Shape product{a[spec.transpose_lhs ? -1 : -2], b[spec.transpose_rhs ? -2 : -1]};
  return make_node(Op::Dot, {DType::Float32, a.slice(0, -2) + product}, {lhs, rhs}, spec);
}

Value conv(const Value& x, const Value& kernel, const ConvSpec& spec) {
  expect_images(Op::Conv, x);
  expect_images(Op::Conv, kernel);
  return make_node(Op::Conv, convolved_type(x->shape(), kernel->shape(), spec), {x, kernel}, spec);
}

Value conv_input_grad(const Value& gradient, const Value& kernel, const Shape& input_shape, const ConvSpec& spec) {
  expect_images(Op::ConvInputGrad, kernel);
  expect_type(Op::ConvInputGrad, gradient, convolved_type(input_shape, kernel->shape(), spec));
  return make_node(Op::ConvInputGrad, {DType::Float32, input_shape}, {gradient, kernel}, spec);
}

Value conv_kernel_grad(const Value& x, const Value& gradient, const Shape& kernel_shape, const ConvSpec& spec) {
  expect_images(Op::ConvKernelGrad, x);
  expect_type(Op::ConvKernelGrad, gradient, convolved_type(x->shape(), kernel_shape, spec));
  return make_node(Op::ConvKernelGrad, {DType::Float32, kernel_shape}, {x, gradient}, spec);
}

Value all_reduce(const Value& x) {
  expect_dtype(Op::AllReduce, x, {DType::Float32, DType::Int32, DType::UInt32});
  return make_node(Op::AllReduce, x->type, {x});
}

}  // namespace kerata::graph
