#include <algorithm>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/operation.h"

namespace kerata {
namespace {

// For each place of a matrix, the number of the diagonal that it is on.
Tensor diagonal_numbers(const Shape& shape) {
  if (shape.rank() < 2) reject("expected a tensor with at least 2 axes, found shape {}", shape);
  return iota(shape.slice(-2), 1) - iota(shape.slice(-2), 0);
}

Tensor zero_unless(const Tensor& condition, const Tensor& x) { return where(condition, x, zeros({}, x.dtype())); }

}  // namespace

Tensor diag(const Tensor& x, int k) {
  KERATA_OPERATION("numpy.Diag", diag, x, k);
  if (x.rank() != 1 && x.rank() != 2) reject("diag takes a vector or a matrix, found shape {}", x.shape());
  return x.rank() == 1 ? diagflat(x, k) : diagonal(x, k);
}

Tensor diagflat(const Tensor& x, int k) {
  KERATA_OPERATION("numpy.Diagflat", diagflat, x, k);
  const Tensor row = pad(ravel(x), {{std::max(k, 0), -std::int64_t{std::min(k, 0)}}});
  return zero_unless(diagonal_numbers(row.shape() + row.shape()) == k, row);
}

Tensor diagonal(const Tensor& x, int offset, int axis1, int axis2) {
  KERATA_OPERATION("numpy.Diagonal", diagonal, x, offset, axis1, axis2);
  const Tensor matrices = moveaxis(x, {axis1, axis2}, {-2, -1});
  const std::int64_t rows = matrices.shape()[-2], columns = matrices.shape()[-1];
  const std::int64_t row = std::clamp<std::int64_t>(-std::int64_t{offset}, 0, rows), column = std::max(offset, 0);
  const std::int64_t length = std::max<std::int64_t>(std::min(rows - row, columns - column), 0);
  const std::int64_t start = row * columns + column, step = columns + 1;
  const Tensor flat = reshape(matrices, matrices.shape().slice(0, -2) + Shape{rows * columns});
  return slice(flat, -1, start, start + length * step, step);
}

Tensor tril(const Tensor& x, int k) {
  KERATA_OPERATION("numpy.Tril", tril, x, k);
  return zero_unless(diagonal_numbers(x.shape()) <= k, x);
}

Tensor triu(const Tensor& x, int k) {
  KERATA_OPERATION("numpy.Triu", triu, x, k);
  return zero_unless(diagonal_numbers(x.shape()) >= k, x);
}

Tensor vander(const Tensor& x, std::optional<std::int64_t> N, bool increasing) {
  KERATA_OPERATION("numpy.Vander", vander, x, N, increasing);
  if (x.rank() != 1) reject("vander takes a vector, found shape {}", x.shape());
  if (N.value_or(0) < 0) reject("N cannot be negative, found {}", *N);
  const Tensor exponents = cast(arange(N.value_or(x.shape()[0])), x.dtype());
  return power(expand_dims(x, 1), increasing ? exponents : flip(exponents));
}

}  // namespace kerata
