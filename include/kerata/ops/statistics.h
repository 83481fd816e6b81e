#pragma once

#include <optional>
#include <utility>

#include "kerata/ops/axis_list.h"
#include "kerata/tensor.h"

/// Statistics are floats, also of integers. `axis` and `keepdims` are as in `sum`.
namespace kerata {

/// The mean squared distance from the mean.
Tensor var(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
/// The root of `var`. Call it as `kerata::std`, since a bare `std` also names a namespace.
Tensor std(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
/// The weighted mean. `weights` has the shape of `x`, or the sizes of the axes in `axis`.
Tensor average(const Tensor& x, const AxisList& axis = {}, const Tensor& weights = {});
/// The covariances of a matrix's rows, as estimated from a sample. A scalar for a single row.
Tensor cov(const Tensor& x);
/// Pearson's correlations of a matrix's rows.
Tensor corrcoef(const Tensor& x);

/// What a quantile is that lies between two elements.
enum class QuantileMethod { Linear, Lower, Higher, Midpoint, Nearest };

Tensor median(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
/// `q` is from 0 to 1. If it is a vector, the result has a first axis along it.
Tensor quantile(const Tensor& x, const Tensor& q, const AxisList& axis = {},
                QuantileMethod method = QuantileMethod::Linear, bool keepdims = false);
/// The same for `q` from 0 to 100.
Tensor percentile(const Tensor& x, const Tensor& q, const AxisList& axis = {},
                  QuantileMethod method = QuantileMethod::Linear, bool keepdims = false);

/// Each of these leaves NaNs out, and gives NaN where nothing else is left.
Tensor nanvar(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor nanstd(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor nanmedian(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor nanquantile(const Tensor& x, const Tensor& q, const AxisList& axis = {},
                   QuantileMethod method = QuantileMethod::Linear, bool keepdims = false);
Tensor nanpercentile(const Tensor& x, const Tensor& q, const AxisList& axis = {},
                     QuantileMethod method = QuantileMethod::Linear, bool keepdims = false);

/// A bin holds its lower edge, and the last one its upper edge too.
struct Histogram {
  Tensor counts;
  Tensor edges;
};

/// Counts a vector's elements in equal bins over `range`, or from the least to the greatest.
Histogram histogram(const Tensor& x, std::int64_t bins = 10, std::optional<std::pair<double, double>> range = {});
/// How often each number from 0 to the largest is in a vector, or in each row of a matrix: an int32, or the sum of its
/// weights. Inside a trace `x` must be a constant; `segment_sum` takes any.
Tensor bincount(const Tensor& x, const Tensor& weights = {}, std::int64_t minlength = 0);

}  // namespace kerata
