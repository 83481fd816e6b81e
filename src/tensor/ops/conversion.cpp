#include <algorithm>

#include "core/format.h"
#include "core/limits.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/tensor_data.h"

namespace kerata {
namespace {

// Cuts the elements of an unsigned type into a smaller one's, or joins them into a larger one's, lowest byte first.
Tensor regroup_bytes(const Tensor& words, DType to) {
  const auto old_size = static_cast<std::int64_t>(size_of(words.dtype()));
  const auto new_size = static_cast<std::int64_t>(size_of(to));
  if (old_size == new_size) return words;
  if (words.rank() == 0 || words.shape()[-1] * old_size % new_size != 0) {
    reject("cannot view elements of {} byte(s) in the shape {} as elements of {}: the last axis must hold whole ones",
           old_size, words.shape(), new_size);
  }
  const std::int64_t smaller = std::min(old_size, new_size), parts = std::max(old_size, new_size) / smaller;
  const Shape shape = words.shape().with(-1, words.shape()[-1] * old_size / new_size);
  const Tensor wide = cast(words, DType::UInt32), shifts = arange(parts, DType::UInt32) * (8 * smaller);
  return cast(new_size < old_size ? reshape(expand_dims(wide, -1) >> shifts, shape)
                                  : sum(reshape(wide, shape + Shape{parts}) << shifts, -1),
              to);
}

}  // namespace

Tensor cast(const Tensor& x, DType dtype) {
  KERATA_OPERATION("core.Cast", cast, x, dtype);
  return x.dtype() == dtype && !x.data().number ? x : tensor::build([&] { return tensor::node(x, dtype); });
}

Tensor saturate_cast(const Tensor& x, DType dtype) {
  KERATA_OPERATION("core.SaturateCast", saturate_cast, x, dtype);
  const DTypeLimits from = limits_of(x.dtype()), to = limits_of(dtype);
  const Tensor wide = tensor::widen(x);
  const Tensor low = cast(std::max(from.lowest, to.lowest), wide.dtype());
  return cast(clip(wide, low, cast(std::min(from.max, to.max), wide.dtype())), dtype);
}

Tensor view(const Tensor& x, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.View", view, x, dtype);
  if (!dtype || *dtype == x.dtype()) return copy(x);
  const DType word = tensor::bits_dtype(x.dtype());
  const Tensor words =
      regroup_bytes(x.dtype() == DType::Bool ? cast(x, word) : tensor::bitcast(x, word), tensor::bits_dtype(*dtype));
  return *dtype == DType::Bool ? cast(words, *dtype) : tensor::bitcast(words, *dtype);
}

Tensor stop_gradient(const Tensor& variable) {
  KERATA_OPERATION("core.StopGradient", stop_gradient, variable);
  return tensor::build([&] { return graph::stop_gradient(tensor::node(variable)); });
}

Tensor convert_to_tensor(const Tensor& x, std::optional<DType> dtype) {
  KERATA_OPERATION("core.ConvertToTensor", convert_to_tensor, x, dtype);
  return tensor::build([&] { return tensor::node(x, dtype.value_or(x.dtype())); });
}

Tensor array(const Tensor& x, std::optional<DType> dtype) {
  KERATA_OPERATION("numpy.Array", array, x, dtype);
  return convert_to_tensor(x, dtype);
}

Tensor copy(const Tensor& x) {
  KERATA_OPERATION("numpy.Copy", copy, x);
  return convert_to_tensor(x);
}

Array convert_to_numpy(const Tensor& x) {
  KERATA_OPERATION("core", convert_to_numpy, x);
  return x.to_array();
}

bool is_tensor(const Tensor& x) {
  KERATA_OPERATION("core", is_tensor, x);
  return x.defined() && !x.symbolic() && !x.data().number;
}

DType dtype(const Tensor& x) {
  KERATA_OPERATION("core", dtype, x);
  return x.dtype();
}

Shape shape(const Tensor& x) {
  KERATA_OPERATION("core", shape, x);
  return x.shape();
}

int ndim(const Tensor& x) {
  KERATA_OPERATION("numpy", ndim, x);
  return x.rank();
}

std::int64_t size(const Tensor& x) {
  KERATA_OPERATION("numpy", size, x);
  return x.shape().is_known() ? x.shape().elements() : kAnySize;
}

}  // namespace kerata
