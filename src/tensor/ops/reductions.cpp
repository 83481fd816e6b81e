#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/layout.h"

namespace kerata {
namespace {

// `x` is converted to `dtype`, which the result has too.
Tensor apply_reduction(graph::Reduction reduction, const Tensor& x, const AxisList& axis, bool keepdims, DType dtype) {
  const Axes axes = axis.resolve(x.shape());
  return tensor::build([&] {
    const graph::Value y = graph::reduce(tensor::node(tensor::widen(x, dtype)), reduction, axes);
    return graph::convert(keepdims ? graph::reshape(y, tensor::with_ones(x.shape(), axes)) : y, dtype);
  });
}

std::int64_t reduced_count(const Tensor& x, const AxisList& axis) {
  return tensor::sizes_of(x.shape(), axis.resolve(x.shape())).elements();
}

Tensor extremum(graph::Reduction reduction, const Tensor& x, const AxisList& axis, bool keepdims,
                std::optional<double> initial) {
  const bool is_empty = reduced_count(x, axis) == 0;
  if (is_empty && !initial) reject("an empty axis of {} has no greatest or least element", x.shape());
  Tensor found = apply_reduction(reduction, x, axis, keepdims, x.dtype());
  if (!initial) return found;
  const Tensor start = full(found.shape(), *initial, x.dtype());
  return is_empty ? start : reduction == graph::Reduction::Max ? maximum(start, found) : minimum(start, found);
}

// With a NaN the extremum is NaN too, which nothing equals.
Tensor first_extremum(graph::Reduction reduction, const Tensor& x, std::optional<int> axis, bool keepdims) {
  const auto [values, place] = tensor::along(stop_gradient(x), axis);
  Tensor is_found = values == extremum(reduction, values, place, true, {});
  if (is_float(x.dtype())) is_found = is_found | isnan(values);
  Tensor index = min(where(is_found, iota(values.shape(), place), values.shape()[place] - 1), place);
  if (!keepdims) return index;
  return expand_dims(index, axis ? Axes{place} : AxisList().resolve(x.shape()));
}

Tensor cumulated(graph::Reduction reduction, const Tensor& x, std::optional<int> axis, std::optional<DType> dtype) {
  const DType result = dtype.value_or(x.dtype() == DType::Bool ? DType::Int32 : x.dtype());
  const tensor::Along line = tensor::along(tensor::widen(x, result), x.rank() == 0 ? std::nullopt : axis);
  return tensor::build(
      [&] { return graph::convert(graph::cumulate(tensor::node(line.x), {reduction, line.axis}), result); });
}

}  // namespace

Tensor sum(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Sum", sum, x, axis, keepdims);
  return apply_reduction(graph::Reduction::Sum, x, axis, keepdims, tensor::sum_dtype(x.dtype()));
}

Tensor prod(const Tensor& x, const AxisList& axis, bool keepdims, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.Prod", prod, x, axis, keepdims, dtype);
  return apply_reduction(graph::Reduction::Product, x, axis, keepdims, dtype.value_or(tensor::sum_dtype(x.dtype())));
}

Tensor mean(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Mean", mean, x, axis, keepdims);
  const auto count = static_cast<double>(reduced_count(x, axis));
  return tensor::in_float32(x, [&](const Tensor& wide) { return sum(wide, axis, keepdims) / count; });
}

Tensor max(const Tensor& x, const AxisList& axis, bool keepdims, std::optional<double> initial) {
  KERATA_OPERATION("numpy.Max", max, x, axis, keepdims, initial);
  return extremum(graph::Reduction::Max, x, axis, keepdims, initial);
}

Tensor min(const Tensor& x, const AxisList& axis, bool keepdims, std::optional<double> initial) {
  KERATA_OPERATION("numpy.Min", min, x, axis, keepdims, initial);
  return extremum(graph::Reduction::Min, x, axis, keepdims, initial);
}

Tensor amax(const Tensor& x, const AxisList& axis, bool keepdims, std::optional<double> initial) {
  KERATA_OPERATION("numpy.Amax", amax, x, axis, keepdims, initial);
  return max(x, axis, keepdims, initial);
}

Tensor amin(const Tensor& x, const AxisList& axis, bool keepdims, std::optional<double> initial) {
  KERATA_OPERATION("numpy.Amin", amin, x, axis, keepdims, initial);
  return min(x, axis, keepdims, initial);
}

Tensor ptp(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Ptp", ptp, x, axis, keepdims);
  const Tensor greatest = max(x, axis, keepdims);
  return greatest - min(x, axis, keepdims);
}

Tensor any(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Any", any, x, axis, keepdims);
  return sum(cast(x, DType::Bool), axis, keepdims) != 0;
}

Tensor all(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.All", all, x, axis, keepdims);
  return sum(logical_not(x), axis, keepdims) == 0;
}

Tensor count_nonzero(const Tensor& x, const AxisList& axis) {
  KERATA_OPERATION("numpy.CountNonzero", count_nonzero, x, axis);
  return sum(cast(x, DType::Bool), axis);
}

Tensor logsumexp(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("math.Logsumexp", logsumexp, x, axis, keepdims);
  return tensor::in_float32(x, [&](const Tensor& wide) {
    const Tensor greatest = apply_reduction(graph::Reduction::Max, stop_gradient(wide), axis, true, DType::Float32);
    const Tensor shift = where(isfinite(greatest), greatest, 0);
    const Tensor logarithm = log(sum(exp(wide - shift), axis, keepdims));
    return logarithm + reshape(shift, logarithm.shape());
  });
}

Tensor argmax(const Tensor& x, std::optional<int> axis, bool keepdims) {
  KERATA_OPERATION("numpy.Argmax", argmax, x, axis, keepdims);
  return first_extremum(graph::Reduction::Max, x, axis, keepdims);
}

Tensor argmin(const Tensor& x, std::optional<int> axis, bool keepdims) {
  KERATA_OPERATION("numpy.Argmin", argmin, x, axis, keepdims);
  return first_extremum(graph::Reduction::Min, x, axis, keepdims);
}

Tensor cumsum(const Tensor& x, std::optional<int> axis, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.Cumsum", cumsum, x, axis, dtype);
  return cumulated(graph::Reduction::Sum, x, axis, dtype);
}

Tensor cumprod(const Tensor& x, std::optional<int> axis, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.Cumprod", cumprod, x, axis, dtype);
  return cumulated(graph::Reduction::Product, x, axis, dtype);
}

Tensor diff(const Tensor& a, int n, int axis) {
  KERATA_OPERATION("numpy.Diff", diff, a, n, axis);
  constexpr int kHighestOrder = 1024;  // Each takes a pass of its own.
  if (n < 0 || n > kHighestOrder) reject("the order of a difference must be from 0 to {}, found {}", kHighestOrder, n);
  if (n > 0 && n >= a.shape()[axis]) return slice(a, axis, 0, 0);
  Tensor y = a;
  for (int i = 0; i < n; ++i) {
    const Tensor later = slice(y, axis, 1, y.shape()[axis]), earlier = slice(y, axis, 0, -1);
    y = a.dtype() == DType::Bool ? later != earlier : later - earlier;
  }
  return y;
}

Tensor trapezoid(const Tensor& y, const Tensor& x, const Tensor& dx, int axis) {
  KERATA_OPERATION("numpy.Trapezoid", trapezoid, y, x, dx, axis);
  const Tensor heights = cast(y, tensor::float_dtype(y.dtype())), spacing = x.defined() ? x : dx;
  return tensor::computed_in(
      tensor::result_type(heights, spacing), heights, spacing, [&](const Tensor& wide, const Tensor& given) {
        Tensor widths = given;
        if (x.defined())
          widths = diff(given.rank() == 1 ? given : moveaxis(given, axis, -1));
        else if (given.rank() > 0)
          widths = moveaxis(given, wide.shape().resolve(axis) - wide.rank(), -1);
        const Tensor rows = moveaxis(wide, axis, -1);
        const Tensor later = slice(rows, -1, 1, rows.shape()[-1]), earlier = slice(rows, -1, 0, -1);
        return 0.5 * sum(widths * (later + earlier), -1);
      });
}

}  // namespace kerata
