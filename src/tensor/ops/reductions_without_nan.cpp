#include <limits>

#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"

namespace kerata {
namespace {

Tensor nan_replaced(const Tensor& x, const Tensor& neutral) {
  return is_float(x.dtype()) ? where(isnan(x), neutral, x) : x;
}

// `reduced`, but `otherwise` where `x` has nothing but NaNs along the axes.
Tensor unless_all_nan(const Tensor& reduced, const Tensor& x, const AxisList& axis, const Tensor& otherwise) {
  return is_float(x.dtype()) ? where(reshape(all(isnan(x), axis), reduced.shape()), otherwise, reduced) : reduced;
}

Tensor unless_all_nan(const Tensor& reduced, const Tensor& x, const AxisList& axis) {
  return unless_all_nan(reduced, x, axis, std::numeric_limits<double>::quiet_NaN());
}

AxisList one_or_all(std::optional<int> axis) { return axis ? AxisList(*axis) : AxisList(); }

}  // namespace

Tensor nansum(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Nansum", nansum, x, axis, keepdims);
  return sum(nan_replaced(x, 0), axis, keepdims);
}

Tensor nanprod(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Nanprod", nanprod, x, axis, keepdims);
  return prod(nan_replaced(x, 1), axis, keepdims);
}

Tensor nanmean(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Nanmean", nanmean, x, axis, keepdims);
  return tensor::in_float32(x, [&](const Tensor& wide) {
    const Tensor count = sum(logical_not(isnan(wide)), axis, keepdims);
    return nansum(wide, axis, keepdims) / count;
  });
}

Tensor nanmax(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Nanmax", nanmax, x, axis, keepdims);
  return unless_all_nan(max(nan_replaced(x, tensor::lowest(x.dtype())), axis, keepdims), x, axis);
}

Tensor nanmin(const Tensor& x, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("numpy.Nanmin", nanmin, x, axis, keepdims);
  return unless_all_nan(min(nan_replaced(x, tensor::highest(x.dtype())), axis, keepdims), x, axis);
}

Tensor nanargmax(const Tensor& x, std::optional<int> axis, bool keepdims) {
  KERATA_OPERATION("numpy.Nanargmax", nanargmax, x, axis, keepdims);
  return unless_all_nan(argmax(nan_replaced(x, tensor::lowest(x.dtype())), axis, keepdims), x, one_or_all(axis), -1);
}

Tensor nanargmin(const Tensor& x, std::optional<int> axis, bool keepdims) {
  KERATA_OPERATION("numpy.Nanargmin", nanargmin, x, axis, keepdims);
  return unless_all_nan(argmin(nan_replaced(x, tensor::highest(x.dtype())), axis, keepdims), x, one_or_all(axis), -1);
}

Tensor nancumsum(const Tensor& x, std::optional<int> axis, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.Nancumsum", nancumsum, x, axis, dtype);
  return cumsum(nan_replaced(x, 0), axis, dtype);
}

Tensor nancumprod(const Tensor& x, std::optional<int> axis, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.Nancumprod", nancumprod, x, axis, dtype);
  return cumprod(nan_replaced(x, 1), axis, dtype);
}

}  // namespace kerata
