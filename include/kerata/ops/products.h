#pragma once

#include <optional>
#include <string>
#include <utility>

#include "kerata/ops/axis_list.h"
#include "kerata/tensor.h"

/// Products of integers are exact, but for wrapping around. Those of narrow floats are summed in float32.
namespace kerata {

/// The matrix product over the last two axes; the others are broadcast. Two int8 operands give int32.
Tensor matmul(const Tensor& x1, const Tensor& x2);
/// Sums over the last axis of `x1` and the last but one of `x2`, or its only one. A scalar just multiplies.
Tensor dot(const Tensor& x1, const Tensor& x2);
/// The dot product of the flattened operands.
Tensor vdot(const Tensor& x1, const Tensor& x2);
/// Sums over the last axis of each. A scalar just multiplies.
Tensor inner(const Tensor& x1, const Tensor& x2);
/// The matrix of each element of `x1` times each of `x2`.
Tensor outer(const Tensor& x1, const Tensor& x2);

/// The axes over which `tensordot` sums: so many last ones of `x1` and first ones of `x2`, or some of each.
class SummedAxes {
 public:
  SummedAxes(int count = 2) : count_(count) {}
  SummedAxes(const AxisList& of_x1, const AxisList& of_x2) : lists_(of_x1.given(), of_x2.given()) {}

  std::optional<int> count() const { return count_; }
  /// Empty if there is a `count`.
  const std::pair<Axes, Axes>& lists() const { return lists_; }

 private:
  std::optional<int> count_;
  std::pair<Axes, Axes> lists_;
};

/// The result has the other axes of `x1`, then those of `x2`.
Tensor tensordot(const Tensor& x1, const Tensor& x2, const SummedAxes& axes = 2);
/// Einstein's notation, as in NumPy: `einsum("...qd,...kd->...qk", {query, key})`. Operands that are all int8 give
/// int32.
Tensor einsum(const std::string& subscripts, const Tensors& operands);
/// The Kronecker product: a block of `x2` for each element of `x1`.
Tensor kron(const Tensor& x1, const Tensor& x2);

/// The axis along which the vectors lie in `x1`, in `x2` and in the result.
struct CrossOptions {
  int axisa = -1;
  int axisb = -1;
  int axisc = -1;
  std::optional<int> axis{};  ///< Stands for all three.
};

/// The cross product of vectors of 3 elements, or of 2 and a zero. If both have 2, only its third element.
Tensor cross(const Tensor& x1, const Tensor& x2, const CrossOptions& options = {});
/// The sum of `diagonal`.
Tensor trace(const Tensor& x, int offset = 0, int axis1 = 0, int axis2 = 1);

/// The shifts that `correlate` tries: where one vector lies within the other, as many as the longer one has elements,
/// or all at which they overlap.
enum class CorrelateMode { Valid, Same, Full };

/// The cross-correlation of two vectors, as floats.
Tensor correlate(const Tensor& x1, const Tensor& x2, CorrelateMode mode = CorrelateMode::Valid);
/// The Euclidean distance of each row of `x` from each row of `y`. The axes before the last two are broadcast.
Tensor cdist(const Tensor& x, const Tensor& y);

}  // namespace kerata
