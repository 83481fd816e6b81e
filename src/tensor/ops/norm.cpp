#include <cmath>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"

namespace kerata {

constexpr auto keras_names(MatrixNorm) { return std::array{"fro", "nuc"}; }

namespace {

// These may or may not keep the axes that they reduce.

Tensor largest_or_least(const Tensor& x, int axis, double order) {
  return order > 0 ? max(x, axis, true, 0) : min(x, axis, true);
}

Tensor norm_of_vectors(const Tensor& x, const Axes& axes, double order) {
  if (std::isinf(order)) return largest_or_least(abs(x), axes[0], order);
  if (order == 0) return cast(count_nonzero(x, axes), x.dtype());
  if (order == 1) return sum(abs(x), axes, true);
  if (order == 2) return sqrt(sum(square(x), axes, true));
  return power(sum(power(abs(x), order), axes, true), 1 / order);
}

Tensor singular_values_along(const Tensor& x, const Axes& axes) {
  return svd(moveaxis(x, axes, {-2, -1}), false, false)[0];
}

Tensor norm_of_matrices(const Tensor& x, const Axes& axes, double order) {
  if (std::abs(order) == 1) return largest_or_least(sum(abs(x), axes[0], true), axes[1], order);
  if (std::isinf(order)) return largest_or_least(sum(abs(x), axes[1], true), axes[0], order);
  if (std::abs(order) != 2)
    reject("a matrix has no norm of order {}: only of 1, 2, infinity and their negatives", order);
  return largest_or_least(singular_values_along(x, axes), -1, order);
}

Tensor norm_along(const Tensor& x, const Axes& axes, const NormOrder& order) {
  if (axes.size() != 1 && axes.size() != 2) {
    reject("norm takes 1 axis for vectors or 2 for matrices, but has {} of the shape {}", axes.size(), x.shape());
  }
  if (const auto* named = std::get_if<MatrixNorm>(&order)) {
    if (axes.size() == 1)
      reject("the norm '{}' needs 2 axes, but has 1", keras_names(*named).at(static_cast<int>(*named)));
    return *named == MatrixNorm::Frobenius ? norm_of_vectors(x, axes, 2) : sum(singular_values_along(x, axes), -1);
  }
  const double number = std::holds_alternative<int>(order) ? std::get<int>(order) : std::get<double>(order);
  return axes.size() == 1 ? norm_of_vectors(x, axes, number) : norm_of_matrices(x, axes, number);
}

}  // namespace

Tensor norm(const Tensor& x, const std::optional<NormOrder>& ord, const AxisList& axis, bool keepdims) {
  KERATA_OPERATION("linalg.Norm", norm, x, ord, axis, keepdims);
  const Axes axes = axis.resolve_in_order(x.shape());
  Shape kept = x.shape();
  for (const int reduced : axes) kept[reduced] = 1;
  return tensor::in_float32(x, [&](const Tensor& y) {
    const Tensor norms = reshape(ord ? norm_along(y, axes, *ord) : norm_of_vectors(y, axes, 2), kept);
    return keepdims ? norms : squeeze(norms, axes);
  });
}

}  // namespace kerata
