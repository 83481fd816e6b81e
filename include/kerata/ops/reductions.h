#pragma once

#include <optional>

#include "kerata/ops/axis_list.h"
#include "kerata/tensor.h"

/// A reduction drops the axes that it reduces, by default all, or with `keepdims` leaves them with size 1.
namespace kerata {

/// Bools and narrow integers are added, and in `prod` multiplied, as 32-bit integers.
Tensor sum(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor prod(const Tensor& x, const AxisList& axis = {}, bool keepdims = false, std::optional<DType> dtype = {});
Tensor mean(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
/// `initial` counts as one more element, and an empty axis needs it. A NaN gives NaN.
Tensor max(const Tensor& x, const AxisList& axis = {}, bool keepdims = false, std::optional<double> initial = {});
Tensor min(const Tensor& x, const AxisList& axis = {}, bool keepdims = false, std::optional<double> initial = {});
/// Other names of `max` and `min`.
Tensor amax(const Tensor& x, const AxisList& axis = {}, bool keepdims = false, std::optional<double> initial = {});
Tensor amin(const Tensor& x, const AxisList& axis = {}, bool keepdims = false, std::optional<double> initial = {});
/// `max - min`.
Tensor ptp(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor any(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor all(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor count_nonzero(const Tensor& x, const AxisList& axis = {});
/// `log(sum(exp(x)))`, with no overflow.
Tensor logsumexp(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);

/// The int32 index of the first largest element, or of the first NaN. With `std::nullopt`, which is Keras's default, it
/// is an index into the flattened `x`.
Tensor argmax(const Tensor& x, std::optional<int> axis = -1, bool keepdims = false);
/// The same for the smallest, but with Keras's default.
Tensor argmin(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);

/// Each element is the sum, or the product, of those up to and including it. With no axis, `x` is flattened first.
Tensor cumsum(const Tensor& x, std::optional<int> axis = {}, std::optional<DType> dtype = {});
Tensor cumprod(const Tensor& x, std::optional<int> axis = {}, std::optional<DType> dtype = {});
/// Each element less the one before it, `n` times over. For bools, whether they differ.
Tensor diff(const Tensor& a, int n = 1, int axis = -1);
/// The integral of `y` by the trapezoidal rule, over the places `x` or else with the spacing `dx`.
Tensor trapezoid(const Tensor& y, const Tensor& x = {}, const Tensor& dx = 1.0, int axis = -1);

/// Each of these leaves NaNs out. Where nothing else is left, a sum is 0, a product 1, an index -1, and the rest NaN.
Tensor nansum(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor nanprod(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor nanmean(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor nanmax(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor nanmin(const Tensor& x, const AxisList& axis = {}, bool keepdims = false);
Tensor nanargmax(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
Tensor nanargmin(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
Tensor nancumsum(const Tensor& x, std::optional<int> axis = {}, std::optional<DType> dtype = {});
Tensor nancumprod(const Tensor& x, std::optional<int> axis = {}, std::optional<DType> dtype = {});

}  // namespace kerata
