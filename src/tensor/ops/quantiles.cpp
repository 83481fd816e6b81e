#include <cmath>

#include "core/axes.h"
#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/layout.h"
#include "tensor/trace.h"

namespace kerata {

constexpr auto keras_names(QuantileMethod /*method*/) {
  return std::array{"linear", "lower", "higher", "midpoint", "nearest"};
}

namespace {

enum class NanRule : std::uint8_t { Spread, LeaveOut };

// The fractions `q / whole`. Dividing first would put the tenth percentile of 11 elements before the second one.
struct Fractions {
  Tensor q;
  int whole;
};

// Each is checked as a whole number of hundredths, rounded away from the range of 0 to 1.
Fractions checked_fractions(const Tensor& q, int whole) {
  if (q.rank() > 1) reject("q must be a scalar or a vector, found shape {}", q.shape());
  const Tensor given = cast(q, DType::Float32), percent = given * (100 / whole);
  const std::optional<Array> is_in_range = tensor::constant_value(all((percent >= 0) & (percent <= 100)));
  if (!is_in_range || is_in_range->item() == 0) {
    tensor::checked_indices(where(percent < 0, floor(percent), ceil(percent)), {.count = 101, .noun = "percentile"});
  }
  return {given, whole};
}

// Of sorted rows that end at the index `last`. Products decide which elements are read, as devices round quotients
// differently.
Tensor at_fractions(const Tensor& sorted, const Tensor& last, const Fractions& fractions, QuantileMethod method) {
  const int whole = fractions.whole;
  const Tensor scaled = ravel(fractions.q) * last, near = round(stop_gradient(scaled) / whole);
  const Tensor lower = where(scaled < near * whole, near - 1, near);
  const Tensor higher = where(scaled > near * whole, near + 1, near);
  const auto at = [&](const Tensor& index) {
    return tensor::take_along_clamped(sorted, minimum(cast(index, DType::Int32), last), -1);
  };
  switch (method) {
    case QuantileMethod::Lower: return at(lower);
    case QuantileMethod::Higher: return at(higher);
    case QuantileMethod::Midpoint: return (at(lower) + at(higher)) * 0.5;
    case QuantileMethod::Nearest: return at(where(scaled <= (lower + 0.5) * whole, lower, higher));
    case QuantileMethod::Linear: break;
  }
  const Tensor weight = (scaled - lower * whole) / whole;
  return at(lower) * (1 - weight) + at(higher) * weight;
}

Tensor quantiles_of(const Tensor& x, const Fractions& fractions, const AxisList& axis, QuantileMethod method,
                    bool keepdims, NanRule rule) {
  const Axes reduced = axis.resolve(x.shape()), kept = other_axes(x.shape(), reduced);
  const Shape places = tensor::sizes_of(x.shape(), kept);
  const std::int64_t size = tensor::sizes_of(x.shape(), reduced).elements();
  if (size == 0) reject("an empty axis of {} has no quantiles", x.shape());

  const Tensor quantiles = tensor::in_float32(x, [&](const Tensor& wide) {
    const Tensor rows = reshape(transpose(wide, tensor::joined(kept, reduced)), places + Shape{size});
    const Tensor numbers = sum(logical_not(isnan(rows)), -1, true);
    const Tensor found = at_fractions(sort(rows), maximum(numbers - 1, 0), fractions, method);
    return where(numbers < (rule == NanRule::Spread ? size : 1), std::nan(""), found);
  });
  const Shape shape = keepdims ? tensor::with_ones(x.shape(), reduced) : places;
  return reshape(fractions.q.rank() == 0 ? quantiles : moveaxis(quantiles, -1, 0), fractions.q.shape() + shape);
}

}  // namespace

Tensor median(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Median", median, x, axis, keepdims);
  return quantiles_of(x, {0.5, 1}, axis, QuantileMethod::Midpoint, keepdims, NanRule::Spread);
}

Tensor quantile(const Tensor& x, const Tensor& q, const AxisList& axis, QuantileMethod method, bool keepdims) {
  KERATA_OPERATION("numpy.Quantile", quantile, x, q, axis, method, keepdims);
  return quantiles_of(x, checked_fractions(q, 1), axis, method, keepdims, NanRule::Spread);
}

Tensor percentile(const Tensor& x, const Tensor& q, const AxisList& axis, QuantileMethod method, bool keepdims) {
  KERATA_OPERATION("numpy.Percentile", percentile, x, q, axis, method, keepdims);
  return quantiles_of(x, checked_fractions(q, 100), axis, method, keepdims, NanRule::Spread);
}

Tensor nanmedian(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Nanmedian", nanmedian, x, axis, keepdims);
  return quantiles_of(x, {0.5, 1}, axis, QuantileMethod::Midpoint, keepdims, NanRule::LeaveOut);
}

Tensor nanquantile(const Tensor& x, const Tensor& q, const AxisList& axis, QuantileMethod method, bool keepdims) {
  KERATA_OPERATION("numpy.Nanquantile", nanquantile, x, q, axis, method, keepdims);
  return quantiles_of(x, checked_fractions(q, 1), axis, method, keepdims, NanRule::LeaveOut);
}

Tensor nanpercentile(const Tensor& x, const Tensor& q, const AxisList& axis, QuantileMethod method, bool keepdims) {
  KERATA_OPERATION("numpy.Nanpercentile", nanpercentile, x, q, axis, method, keepdims);
  return quantiles_of(x, checked_fractions(q, 100), axis, method, keepdims, NanRule::LeaveOut);
}

}  // namespace kerata
