#include <algorithm>
#include <numeric>

#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/contraction.h"
#include "tensor/ops/layout.h"

namespace kerata {

constexpr auto keras_names(CorrelateMode /*mode*/) { return std::array{"valid", "same", "full"}; }

void list_options(auto& option, CrossOptions& options) {
  option("axisa", options.axisa);
  option("axisb", options.axisb);
  option("axisc", options.axisc);
  option("axis", options.axis);
}

Config encode(tensor::Values& values, const SummedAxes& axes) {
  return axes.count() ? encode(values, *axes.count()) : encode(values, axes.lists());
}

void decode(const tensor::Values& values, const Config& config, SummedAxes& axes) {
  std::variant<int, std::pair<Axes, Axes>> given;
  decode(values, config, given);
  const auto* lists = std::get_if<1>(&given);
  axes = lists != nullptr ? SummedAxes(lists->first, lists->second) : SummedAxes(std::get<0>(given));
}

namespace {

std::pair<Axes, Axes> resolve_summed_axes(const Shape& a, const Shape& b, const SummedAxes& axes) {
  auto [of_a, of_b] = axes.lists();
  if (const std::optional<int> count = axes.count()) {
    if (*count < 0 || *count > std::min(a.rank(), b.rank()))
      reject("cannot sum over {} axes of {} and {}", *count, a, b);
    of_a = of_b = Axes(*count);
    std::iota(of_a.begin(), of_a.end(), -*count);
    std::iota(of_b.begin(), of_b.end(), 0);
  }
  const Shape sizes = tensor::sizes_of(a, of_a), others = tensor::sizes_of(b, of_b);
  if (sizes != others) reject("cannot multiply {} and {}: the summed axes have sizes {} and {}", a, b, sizes, others);
  return {AxisList(of_a).resolve_in_order(a), AxisList(of_b).resolve_in_order(b)};
}

// The three components of the vectors along `axis`.
Tensors cross_components(const Tensor& x, int axis) {
  const std::int64_t size = x.shape()[axis];
  if (size != 2 && size != 3) reject("cross takes vectors of 2 or 3 elements, found {}", size);
  Tensors components = unstack(x, size, axis);
  components.resize(3, zeros({}, x.dtype()));
  return components;
}

// `shape`, with the rank `rank` and then a size of 1 before or after each axis.
Shape interleaved_with_ones(const Shape& shape, int rank, int offset) {
  Shape spread(std::vector<std::int64_t>(2 * rank, 1));
  for (int axis = 0; axis < shape.rank(); ++axis) spread[2 * (rank - shape.rank() + axis) + offset] = shape[axis];
  return spread;
}

}  // namespace

Tensor matmul(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Matmul", matmul, x1, x2);
  if (x1.rank() == 0 || x2.rank() == 0 || x1.shape()[-1] != x2.shape()[x2.rank() == 1 ? 0 : -2]) {
    reject("cannot multiply matrices of shapes {} and {}", x1.shape(), x2.shape());
  }
  if (x2.rank() == 1) return squeeze(matmul(x1, expand_dims(x2, -1)), -1);
  if (x1.rank() == 1) return squeeze(matmul(expand_dims(x1, 0), x2), -2);
  const DType dtype = tensor::product_dtype({x1, x2});
  const Tensor left = tensor::widen(x1, dtype);
  return cast(tensor::matrix_product(left, tensor::widen(x2, dtype)), dtype);
}

Tensor tensordot(const Tensor& x1, const Tensor& x2, const SummedAxes& axes) {
  KERATA_OPERATION("numpy.Tensordot", tensordot, x1, x2, axes);
  const auto [of_x1, of_x2] = resolve_summed_axes(x1.shape(), x2.shape(), axes);
  const DType dtype = tensor::result_type(x1, x2);
  const Tensor left = tensor::widen(x1, dtype);
  return cast(tensor::contract(left, {{}, of_x1}, tensor::widen(x2, dtype), {{}, of_x2}), dtype);
}

Tensor dot(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Dot", dot, x1, x2);
  return x1.rank() == 0 || x2.rank() == 0 ? x1 * x2 : tensordot(x1, x2, {-1, x2.rank() == 1 ? 0 : -2});
}

Tensor vdot(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Vdot", vdot, x1, x2);
  const Tensor left = ravel(x1);
  return dot(left, ravel(x2));
}

Tensor inner(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Inner", inner, x1, x2);
  return x1.rank() == 0 || x2.rank() == 0 ? x1 * x2 : tensordot(x1, x2, {-1, -1});
}

Tensor outer(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Outer", outer, x1, x2);
  const Tensor column = expand_dims(ravel(x1), 1);
  return column * ravel(x2);
}

Tensor kron(const Tensor& x1, const Tensor& x2) {
  KERATA_OPERATION("numpy.Kron", kron, x1, x2);
  if (x1.rank() == 0 || x2.rank() == 0) return x1 * x2;
  const int rank = std::max(x1.rank(), x2.rank());
  const Tensor blocks = reshape(x1, interleaved_with_ones(x1.shape(), rank, 0));
  const Tensor product = blocks * reshape(x2, interleaved_with_ones(x2.shape(), rank, 1));
  std::vector<std::int64_t> sizes(rank);
  for (int axis = 0; axis < rank; ++axis) sizes[axis] = product.shape().slice(2 * axis, 2 * axis + 2).elements();
  return reshape(product, Shape(sizes));
}

Tensor cross(const Tensor& x1, const Tensor& x2, const CrossOptions& options) {
  KERATA_OPERATION("numpy.Cross", cross, x1, x2, options);
  const int axisa = options.axis.value_or(options.axisa), axisb = options.axis.value_or(options.axisb);
  const Tensors a = cross_components(x1, axisa), b = cross_components(x2, axisb);
  const auto component = [&](int i, int j) { return a[i] * b[j] - a[j] * b[i]; };
  if (x1.shape()[axisa] == 2 && x2.shape()[axisb] == 2) return component(0, 1);
  return stack({component(1, 2), component(2, 0), component(0, 1)}, options.axis.value_or(options.axisc));
}

Tensor trace(const Tensor& x, int offset, int axis1, int axis2) {
  KERATA_OPERATION("numpy.Trace", trace, x, offset, axis1, axis2);
  return sum(diagonal(x, offset, axis1, axis2), -1);
}

Tensor correlate(const Tensor& x1, const Tensor& x2, CorrelateMode mode) {
  KERATA_OPERATION("numpy.Correlate", correlate, x1, x2, mode);
  if (x1.rank() != 1 || x2.rank() != 1 || x1.shape()[0] == 0 || x2.shape()[0] == 0) {
    reject("correlate takes two vectors that are not empty, found shapes {} and {}", x1.shape(), x2.shape());
  }
  const std::int64_t width = x2.shape()[0];
  if (x1.shape()[0] < width) return flip(correlate(x2, x1, mode));
  graph::ConvSpec spec;
  if (mode == CorrelateMode::Same) spec = {.pad_low = {width / 2}, .pad_high = {(width - 1) / 2}};
  if (mode == CorrelateMode::Full) spec = {.pad_low = {width - 1}, .pad_high = {width - 1}};
  return tensor::in_float32(x1, x2, [&](const Tensor& signal, const Tensor& kernel) {
    return ravel(tensor::build([&] {
      const graph::Value input = tensor::node(reshape(signal, {1, -1, 1}));
      return graph::conv(input, tensor::node(reshape(kernel, {-1, 1, 1})), spec);
    }));
  });
}

// From differences: expanded into a matrix product, the distances of near rows would lose all their digits.
Tensor cdist(const Tensor& x, const Tensor& y) {
  KERATA_OPERATION("math.CDist", cdist, x, y);
  if (x.rank() < 2 || y.rank() < 2 || x.shape()[-1] != y.shape()[-1]) {
    reject("cdist takes matrices with rows of one length, found shapes {} and {}", x.shape(), y.shape());
  }
  return tensor::in_float32(x, y, [](const Tensor& a, const Tensor& b) {
    const auto squared_gap = [](const Tensor& p, const Tensor& q) { return square(p - q); };
    return sqrt(tensor::sum_of_pairs(a, swapaxes(b, -2, -1), squared_gap));
  });
}

}  // namespace kerata
