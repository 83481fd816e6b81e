#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/layout.h"

namespace kerata {
namespace {

// The weights, with the axes of `x`.
Tensor weights_along(const Tensor& x, const AxisList& axis, const Tensor& weights) {
  if (weights.shape() == x.shape()) return weights;
  const Axes axes = axis.resolve_in_order(x.shape());
  const Shape sizes = tensor::sizes_of(x.shape(), axes);
  if (weights.shape() != sizes) {
    reject("expected weights of shape {}, or {} for the axes that are averaged, found {}", x.shape(), sizes,
           weights.shape());
  }
  const Shape ones(std::vector<std::int64_t>(x.rank() - axes.size(), 1));
  return moveaxis(reshape(weights, sizes + ones), AxisList().resolve(sizes), axes);
}

Tensor covariance_matrix(const Tensor& x) {
  if (x.rank() > 2) reject("expected observations in a vector or in the rows of a matrix, found shape {}", x.shape());
  const Tensor rows = x.rank() == 2 ? x : expand_dims(ravel(x), 0);
  const Tensor centered = rows - mean(rows, 1, true);
  return matmul(centered, transpose(centered)) / std::max<std::int64_t>(rows.shape()[1] - 1, 0);
}

}  // namespace

Tensor var(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Var", var, x, axis, keepdims);
  return tensor::in_float32(
      x, [&](const Tensor& wide) { return mean(square(wide - mean(wide, axis, true)), axis, keepdims); });
}

Tensor std(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Std", std, x, axis, keepdims);
  return tensor::in_float32(x, [&](const Tensor& wide) { return sqrt(var(wide, axis, keepdims)); });
}

Tensor nanvar(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Nanvar", nanvar, x, axis, keepdims);
  return tensor::in_float32(x, [&](const Tensor& wide) {
    const Tensor is_number = logical_not(isnan(wide)), count = sum(is_number, axis, keepdims);
    const Tensor centered = where(is_number, wide - nanmean(wide, axis, true), 0);
    const Tensor squares = where(count == 0, std::nan(""), sum(square(centered), axis, keepdims));
    return squares / maximum(count, 1);
  });
}

Tensor nanstd(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Nanstd", nanstd, x, axis, keepdims);
  return tensor::in_float32(x, [&](const Tensor& wide) { return sqrt(nanvar(wide, axis, keepdims)); });
}

Tensor average(const Tensor& x, const AxisList& axis, const Tensor& weights) {
  KERATA_OPERATION("numpy.Average", average, x, axis, weights);
  if (!weights.defined()) return mean(x, axis);
  return tensor::in_float32(x, weights, [&](const Tensor& wide, const Tensor& given) {
    const Tensor factors = weights_along(wide, axis, given), total = sum(factors, axis);
    return sum(wide * factors, axis) / total;
  });
}

Tensor cov(const Tensor& x) {
  KERATA_OPERATION("numpy.Cov", cov, x);
  return tensor::in_float32(x, [](const Tensor& wide) { return squeeze(covariance_matrix(wide)); });
}

Tensor corrcoef(const Tensor& x) {
  KERATA_OPERATION("numpy.Corrcoef", corrcoef, x);
  return tensor::in_float32(x, [](const Tensor& wide) {
    const Tensor covariances = covariance_matrix(wide), spreads = sqrt(diagonal(covariances));
    if (spreads.shape()[0] == 1)
      return squeeze(covariances / covariances);  // NOLINT(misc-redundant-expression): 1 or NaN.
    return clip(covariances / expand_dims(spreads, 1) / spreads, -1, 1);
  });
}

Histogram histogram(const Tensor& x, std::int64_t bins, std::optional<std::pair<double, double>> range) {
  KERATA_OPERATION("numpy.Histogram", histogram, x, bins, range);
  if (x.rank() > 1) reject("histogram takes a vector, found shape {}", x.shape());
  if (bins < 1 || bins > tensor::kMostIndexed / 2) reject("bins must be from 1 to 2^30 - 1, found {}", bins);
  if (range && !(range->first <= range->second)) reject("the range {} to {} is empty", range->first, range->second);
  const DType dtype = tensor::float_dtype(x.dtype());
  const Tensor values = ravel(cast(x, dtype));
  const Tensor low = tensor::widen(range ? range->first : min(values), dtype);
  const Tensor high = tensor::widen(range ? range->second : max(values), dtype);
  const Tensor margin = where(low == high, 0.5, 0.0), last = high + margin;
  const Tensor share = arange(bins, DType::Float32) / bins, lower_ends = (low - margin) * (1 - share);
  const Tensor edges = cast(append(lower_ends + last * share, last), dtype);

  // What lies outside the edges is counted in one more bin at each end.
  const Tensor places = where(values == cast(last, dtype), bins, searchsorted(edges, values, SearchSide::Right));
  const Tensor counts = tensor::scatter_clamped(zeros({bins + 2}, DType::Int32), places, 1, graph::Combine::Add);
  return {cast(slice(counts, 0, 1, -1), dtype), edges};
}

Tensor bincount(const Tensor& x, const Tensor& weights, std::int64_t minlength) {
  KERATA_OPERATION("numpy.Bincount", bincount, x, weights, minlength);
  if (is_float(x.dtype()) || (x.rank() != 1 && x.rank() != 2)) {
    reject("bincount takes a vector or a matrix of integers, found {} of shape {}", x.dtype(), x.shape());
  }
  if (weights.defined() && weights.shape() != x.shape()) {
    reject("expected weights of shape {}, found {}", x.shape(), weights.shape());
  }
  const Array numbers = tensor::values_for("bincount", cast(x, DType::Int32));
  std::int64_t length = std::max<std::int64_t>(minlength, 0);
  for (const std::int32_t number : numbers.values<std::int32_t>()) {
    if (number < 0) reject("bincount takes numbers from 0 to 2^31 - 1, found {}", number);
    length = std::max(length, number + std::int64_t{1});
  }
  const Tensor addends = weights.defined() ? weights : Tensor(1);
  return tensor::scatter_clamped(zeros(x.shape().with(-1, length), addends.dtype()), x, addends, graph::Combine::Add);
}

}  // namespace kerata
