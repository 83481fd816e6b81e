// Evenly spaced numbers.

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/format.h"
#include "core/limits.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/tensor_data.h"

namespace kerata {

void list_options(auto& option, SpacingOptions& options) {
  option("endpoint", options.endpoint);
  option("dtype", options.dtype);
  option("axis", options.axis);
}

void list_options(auto& option, LogspaceOptions& options) {
  option("endpoint", options.endpoint);
  option("base", options.base);
  option("dtype", options.dtype);
  option("axis", options.axis);
}

namespace {

// A C++ number keeps all of its digits, on which the count may depend.
double range_argument(const Tensor& x, double fallback) {
  if (!x.defined()) return fallback;
  if (x.rank() != 0) reject("arange takes scalars, but one has the shape {}", x.shape());
  return x.data().number ? *x.data().number : x.item();
}

DType spacing_dtype(const Tensor& start, const Tensor& stop, std::optional<DType> wanted) {
  return wanted.value_or(tensor::float_dtype(tensor::result_type(start, stop)));
}

// Float32. The new axis is the last, until `placed` moves it.
Tensor evenly_spaced(const Tensor& start, const Tensor& stop, std::int64_t num, bool endpoint) {
  if (num < 0) reject("num must not be negative, but is {}", num);
  const Tensor first = expand_dims(cast(start, DType::Float32), -1), last = expand_dims(cast(stop, DType::Float32), -1);
  const std::int64_t steps = std::max<std::int64_t>(endpoint ? num - 1 : num, 1);
  const Tensor index = iota({num}, 0), share = index / steps;
  return where(index == steps, last, first * (1 - share) + last * share);
}

Tensor placed(const Tensor& samples, int axis, DType dtype) { return cast(moveaxis(samples, -1, axis), dtype); }

}  // namespace

Tensor arange(const Tensor& start, const Tensor& stop, const Tensor& step, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.Arange", arange, start, stop, step, dtype);
  const DType type = dtype.value_or(tensor::result_type({start, stop, step}));
  const double given = range_argument(start, 0), first = stop.defined() ? given : 0;
  const double limit = range_argument(stop, given), stride = range_argument(step, 1);
  const double count = std::ceil((limit - first) / stride);
  if (stride == 0 || !(count <= std::numeric_limits<std::uint32_t>::max())) {
    reject("arange cannot count from {} to {} in steps of {}", first, limit, stride);
  }
  if (count <= 0) return zeros({0}, type);
  for (const double end : {first, first + (count - 1) * stride}) expect_to_fit(end, type);

  const DType wide = computed_as(type);
  Tensor numbers = iota({static_cast<std::int64_t>(count)}, 0, wide);
  if (count > 1 && std::abs(stride) != 1) numbers *= cast(std::abs(stride), wide);
  if (first != 0 || stride < 0) numbers = stride < 0 ? cast(first, wide) - numbers : cast(first, wide) + numbers;
  return cast(numbers, type);
}

Tensor arange(const Tensor& stop, DType dtype) { return arange(stop, {}, {}, dtype); }

Tensor linspace(const Tensor& start, const Tensor& stop, std::int64_t num, const SpacingOptions& options) {
  KERATA_OPERATION("numpy.Linspace", linspace, start, stop, num, options);
  const DType dtype = spacing_dtype(start, stop, options.dtype);
  const Tensor samples = evenly_spaced(start, stop, num, options.endpoint);
  return placed(is_integer(dtype) ? floor(samples) : samples, options.axis, dtype);
}

SamplesAndStep linspace(const Tensor& start, const Tensor& stop, std::int64_t num, const SpacingOptions& options,
                        bool retstep) {
  KERATA_OPERATION("numpy.Linspace", linspace, start, stop, num, options, retstep);
  const Tensor samples = linspace(start, stop, num, options);
  if (!retstep) return {samples, {}};
  const std::int64_t steps = options.endpoint ? num - 1 : num;
  const Tensor step = steps > 0 ? (cast(stop, DType::Float32) - cast(start, DType::Float32)) / steps
                                : std::numeric_limits<double>::quiet_NaN();
  return {samples, cast(step, tensor::float_dtype(samples.dtype()))};
}

Tensor logspace(const Tensor& start, const Tensor& stop, std::int64_t num, const LogspaceOptions& options) {
  KERATA_OPERATION("numpy.Logspace", logspace, start, stop, num, options);
  const Tensor samples = power(options.base, evenly_spaced(start, stop, num, options.endpoint));
  return placed(samples, options.axis, spacing_dtype(start, stop, options.dtype));
}

Tensor geomspace(const Tensor& start, const Tensor& stop, std::int64_t num, const SpacingOptions& options) {
  KERATA_OPERATION("numpy.Geomspace", geomspace, start, stop, num, options);
  const Tensor side = sign(cast(start, DType::Float32));
  const Tensor exponents = evenly_spaced(log10(start * side), log10(stop * side), num, options.endpoint);
  return placed(expand_dims(side, -1) * power(10, exponents), options.axis, spacing_dtype(start, stop, options.dtype));
}

}  // namespace kerata
