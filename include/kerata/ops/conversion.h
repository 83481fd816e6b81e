#pragma once

#include <cstdint>
#include <optional>

#include "kerata/tensor.h"

/// A tensor's type, and its values in another.
namespace kerata {

/// An integer wraps around. A float becomes the nearest float, or an integer by rounding towards zero within the type's
/// range, where NaN becomes 0. Anything but 0 becomes true. A C++ number must fit.
Tensor cast(const Tensor& x, DType dtype);
/// Clips to the finite range of both types first.
Tensor saturate_cast(const Tensor& x, DType dtype);
/// The same bytes as another type. If its size differs, so does the last axis.
Tensor view(const Tensor& x, std::optional<DType> dtype = {});
/// The same values, as a constant through which no gradient flows.
Tensor stop_gradient(const Tensor& variable);

/// Each is `cast`, by default to the type that `x` has. A C++ number then no longer takes the type of what it meets.
Tensor convert_to_tensor(const Tensor& x, std::optional<DType> dtype = {});
Tensor array(const Tensor& x, std::optional<DType> dtype = {});
Tensor copy(const Tensor& x);
/// `x.to_array()`.
Array convert_to_numpy(const Tensor& x);

/// False for a `Symbol`, a `Variable`, an `Array` or a number.
bool is_tensor(const Tensor& x);
bool is_tensor(const auto& /*x*/) { return false; }

DType dtype(const Tensor& x);
Shape shape(const Tensor& x);
int ndim(const Tensor& x);
/// The number of elements, or `kAnySize` for a `Symbol` with a size that is not known.
std::int64_t size(const Tensor& x);

}  // namespace kerata
